"""Retrieval quality on the public sets, whole and on the parts not tuned on: python -m bench.retrieval DATA STORE"""

import sys
from dataclasses import replace
from pathlib import Path

import pincite
from bench.harness import table
from pincite.evaluation import scratch_for
from pincite_indexer.progress import silent
from pincite_retriever.evaluation import sets
from pincite_retriever.evaluation.evaluate import RECIPES, evaluate

SETS = ["scifact", "cranfield", "xquad/de", "xquad/zh", "pdf-questions"]


def main(data: Path, home: Path) -> None:
    rows = []
    for name in SETS:
        folder = (data / name).resolve()
        scratch = scratch_for(folder, "minilm", home)
        labelled, measure = sets.load(folder, "test", scratch), "hit@5" if name == "pdf-questions" else "ndcg@10"
        with pincite.open(scratch / "store") as store:
            store.index(*labelled.documents, spaces=["minilm"])
            whole = labelled.questions
            parts = [(name, whole, True)]
            if name != "scifact":  # whose train queries were the ones tuned on
                parts.append((f"{name}, second half", whole[len(whole) // 2 :], True))
            if name == "pdf-questions":
                sql = "SELECT path || '#' || page FROM pages JOIN documents ON id = document_id WHERE state = 'text'"
                with_text = {page for (page,) in store.catalog.database.rows(sql)}
                parts.append(
                    (f"{name}, evidence has a text layer", [q for q in whole if q.relevant.keys() <= with_text], True)
                )
                parts.append((f"{name}, no file filter", whole, False))
            for label, questions, within in parts:
                part = replace(labelled, questions=questions)
                found = evaluate(store.retriever, part, list(RECIPES), silent, space="minilm", within_file=within)
                rows.append(
                    [f"{label} ({len(questions):,})", *(f"{each.measures[measure].mean:.4f}" for each in found.recipes)]
                )
    table(["Set (questions)", *RECIPES], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
