"""`add_many` of short texts, beside fastembed + Chroma, as whole processes: python -m bench.adding BEIR_FOLDER"""

import json
import random
import sys
import tempfile
from pathlib import Path

from bench.harness import PEERS, measure, peer_python, table
from pincite_retriever.evaluation.sets import records

COUNT = 5_000


def main(folder: Path) -> None:
    sentences = {each for record in records(folder / "corpus.jsonl") for each in record["text"].split(". ")}
    texts = random.Random(0).sample(sorted(each for each in sentences if 8 <= len(each.split()) <= 40), COUNT)
    runs = {}
    for name, label in {"pincite": "Pincite, int8", "chroma": "fastembed, float32, + Chroma"}.items():
        python = Path(sys.executable) if name == "pincite" else peer_python(name)
        for some in (texts[:10], texts):  # The first run warms the caches.
            with tempfile.TemporaryDirectory() as scratch:
                Path(scratch, "store.json").write_text(json.dumps(some))
                runs[label] = measure([python, PEERS / f"with_{name}.py", "add", Path(scratch, "store")])
    ours = next(iter(runs.values())).seconds
    rows = [
        [label, f"{run.seconds:.1f} ({run.seconds / ours:.2f}x)", f"{run.peak_mb:.0f}"] for label, run in runs.items()
    ]
    table([f"{COUNT:,} sentences", "Seconds", "Peak memory, MB"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
