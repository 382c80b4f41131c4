"""Retrieval quality on the public sets, whole and on the parts not tuned on: python -m bench.retrieval DATA STORE"""

import sys
from dataclasses import replace
from pathlib import Path

from bench.as_typed import indexed
from bench.harness import table
from pincite_indexer.progress import silent
from pincite_retriever.evaluation.evaluate import RECIPES, evaluate

SETS = ["scifact", "cranfield", "xquad/de", "xquad/zh", "pdf-questions", "filings"]


def main(data: Path, home: Path) -> None:
    rows = []
    for name in SETS:
        with indexed(data / name, home) as (store, labelled):
            measure = "hit@5" if labelled.kind == "questions" else "ndcg@10"
            whole = labelled.questions
            parts = [(name, whole, True)]
            if name != "scifact":  # SciFact was tuned on its train queries, and the filings on every other question.
                parts.append(
                    (f"{name}, other half", whole[1::2] if name == "filings" else whole[len(whole) // 2 :], True)
                )
            if labelled.kind == "questions":
                parts += [(f"{label}, all files", questions, False) for label, questions, _ in parts]
            for label, questions, within in parts:
                part = replace(labelled, questions=questions)
                found = evaluate(store.retriever, part, list(RECIPES), silent, space="minilm", within_file=within)
                rows.append(
                    [f"{label} ({len(questions):,})", *(f"{each.measures[measure].mean:.4f}" for each in found.recipes)]
                )
    table(["Set (questions)", *RECIPES], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
