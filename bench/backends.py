"""SciFact on the embedded indexes, and on Milvus Lite after moving there: python -m bench.backends DATA STORE"""

import os
import sys
import tempfile
from pathlib import Path

from bench.engines import MilvusLite
from bench.harness import table
from pincite.evaluation import evaluate

RECIPES = ["hybrid", "keyword", "vector"]


def main(data: Path, store: Path) -> None:
    found = {"Embedded": evaluate(data / "scifact", RECIPES, store=store)}
    with tempfile.TemporaryDirectory() as scratch, MilvusLite(Path(scratch)) as milvus:
        os.environ["PINCITE_MILVUS_URL"] = milvus.url
        found["Milvus Lite"] = evaluate(data / "scifact", RECIPES, store=store)
    rows = [
        [name, *(f"{each.measures['ndcg@10'].mean:.4f}" for each in its.recipes), f"{its.recipes[0].median_ms:.1f}"]
        for name, its in found.items()
    ]
    table(["SciFact, nDCG@10", "Hybrid", "Keyword", "Vector", "Hybrid, ms"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
