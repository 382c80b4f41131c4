"""What each stage and constant of the ranking is worth: python -m bench.ablation DATA STORE

Each row switches one thing off, and shows how each labelled set's score then changes.
"""

import sys
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from bench.as_typed import indexed
from bench.harness import table
from pincite_indexer.progress import silent
from pincite_retriever.evaluation.evaluate import evaluate
from pincite_retriever.fusion import RULES, stretched

SAMPLE_QUESTIONS = Path(__file__).parent.parent / "examples" / "questions.jsonl"
# Each column is a set's folder, and whether a question is searched within its own file.
COLUMNS = {
    "scifact": ("scifact", True),
    "cranfield": ("cranfield", True),
    "xquad en": ("xquad/en", True),
    "de": ("xquad/de", True),
    "zh": ("xquad/zh", True),
    "pdf-questions": ("pdf-questions", True),
    "pdf-questions, all files": ("pdf-questions", False),
    "filings": ("filings", True),
    "filings, all files": ("filings", False),
    "reports, all files": ("report-questions", False),
    "sample": (SAMPLE_QUESTIONS, False),
}


def unchanged(context: object, ranking: object) -> object:
    return ranking


# What to replace in pincite_retriever, and with what, to switch each thing off.
SWITCHES: dict[str, dict[str, object]] = {
    "keyword": {"search.keyword_search": lambda *_: {}},
    "vector": {"search.vector_search": lambda *_: {}},
    "spelling": {"search.corrected": lambda context: context.query},
    "steering": {"search.steering_for": lambda context: None},
    "word pairs": {"query.keywords.PAIR": 1e-6},
    "headings and row labels": {"query.keywords.HEADING": 1e-6},
    "parts of compounds": {"query.keywords.PART": 1e-6},
    "less for instructions": {"query.keywords.ASIDE": 1, "query.keywords.LONG_QUERY": 10**6},
    "page": {"stages.page.SHARE": 0},
    "feedback": {"search.pseudo_relevance_feedback": lambda context, query, lexical, vector, _: stretched(vector)},
    "fusion: by score, not rank": {"stages.hybrid.RULES": {"score": RULES["rank"]}},
    "fusion: less for a foreign model": {"stages.hybrid.FOREIGN_WEIGHT": 1},
    "tables": {"search.with_tables_preferred": unchanged},
    "place": {"search.with_named_pages": unchanged},
    "contents": {"search.demote_contents": unchanged},
    "named": {"search.promote_named_document": unchanged},
    "literal": {"search.promote_literals": unchanged},
    "duplicate": {"search.demote_duplicates": unchanged},
}


def switched_off(name: str) -> ExitStack:
    patches = ExitStack()
    for target, replacement in SWITCHES[name].items():
        patches.enter_context(patch(f"pincite_retriever.{target}", replacement))
    return patches


def column(folder: Path, within_file: bool, home: Path) -> list[str]:
    with indexed(folder, home) as (store, labelled):

        def score() -> float:
            found = evaluate(store.retriever, labelled, ["hybrid"], silent, space="minilm", within_file=within_file)
            return found.recipes[0].measures["ndcg@10"].mean

        whole, changes = score(), []
        for name in SWITCHES:
            with switched_off(name):
                changes.append(score() - whole)
        return [
            f"{whole:.3f}",
            *(f"{change:+.3f}" if abs(change) >= 5e-4 else "0" for change in changes),
        ]


def main(data: Path, home: Path) -> None:
    columns = [column((data / name).resolve(), within, home) for name, within in COLUMNS.values()]
    labels = ["The default search", *(f"Without {name}" for name in SWITCHES)]
    table(["nDCG@10", *COLUMNS], zip(labels, *columns, strict=True))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
