"""Answers with no chat model, as the data's own scorer judges them: python -m bench.answers DATA STORE"""

import re
import sys
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from runpy import run_path
from typing import Any

import pincite
from bench.as_typed import indexed
from bench.harness import table
from pincite_retriever.evaluation.sets import records

Record = dict[str, Any]
MORE_FIGURES = Path(__file__).with_name("figures.jsonl")


def xquad(data: Path, home: Path) -> tuple[Path, list[Record]]:
    """Writes XQuAD en as notes without every third article. A question on one of those has no answer."""
    folder, notes = data / "xquad/en", home / "xquad-notes"
    notes.mkdir(parents=True, exist_ok=True)
    kept = {
        each["_id"]: each["text"]
        for each in records(folder / "corpus.jsonl")
        if int(re.findall(r"\d+", each["_id"])[0]) % 3
    }
    for number, text in enumerate(kept.values()):
        (notes / f"{number}.txt").write_text(text, "utf-8")
    source = dict(line.split("\t")[:2] for line in (folder / "qrels/test.tsv").read_text().splitlines())
    return notes, [
        {"question": each["text"], "answer": each["metadata"]["answers"][0] if source[each["_id"]] in kept else None}
        for each in records(folder / "queries.jsonl")
    ]


def rows(name: str, store: pincite.Store, parts: dict[str, list[Record]], data: Path) -> Iterator[list[object]]:
    judge = run_path(str(data.parent / "tools/score_answers.py"))["judge"]
    for part, questions in parts.items():
        outcomes, f1 = defaultdict[str, Counter[str]](Counter), []
        for question in questions:
            reply = store.ask(question["question"], path=question.get("file"))
            kind, outcome, overlap = judge(question, reply.answer, reply.short)
            outcomes[kind][outcome] += 1
            f1 += [overlap] * (overlap is not None)
        for kind, counts in sorted(outcomes.items(), reverse=True):
            shares = (f"{counts[each] / counts.total():.1%}" for each in ("right", "wrong", "declined"))
            yield [
                f"{name}, {part}: {kind} ({counts.total()})",
                *shares,
                f"{sum(f1) / len(f1):.2f}" * (kind == "prose") if f1 else "",
            ]


def everything(data: Path, home: Path) -> Iterable[list[object]]:
    with indexed(data / "report-questions", home) as (store, _):
        asked = [
            *records(data / "report-questions/questions.jsonl"),
            *records(data / "report-questions/unanswerable.jsonl"),
        ]
        halves = [[each for each in asked if int(each["file"][-6:-4]) % 2 == odd] for odd in (1, 0)]
        yield from rows("Reports", store, dict(zip(["tuned on", "other half"], halves, strict=True)), data)
    with indexed(data / "filings", home) as (store, _):
        parts = {
            "tuned on": list(records(data / "filings/figures.jsonl")),
            "other filings": list(records(MORE_FIGURES)),
        }
        yield from rows("Filings", store, parts, data)
    notes, questions = xquad(data, home)
    with pincite.open(home / "xquad-store") as store:
        store.index(notes)
        yield from rows("XQuAD en", store, {"other half": questions[len(questions) // 2 :]}, data)


def pdf_questions(data: Path, home: Path) -> None:
    with indexed(data / "pdf-questions", home) as (store, _):
        asked, absent = (
            [
                (each, store.ask(each["question"], path=each["file"]))
                for each in records(data / f"pdf-questions/{name}.jsonl")
            ]
            for name in ("questions", "unanswerable")
        )
    on_page = [any(cited.page in each["pages"] for cited in reply.citations) for each, reply in asked if reply.answer]
    print(
        f"\nOf {len(asked)} answerable pdf-questions, {len(on_page)} are answered, and {sum(on_page)} of those cite an",
        end=" ",
    )
    print(
        f"evidence page. Of the {len(absent)} others, {sum(reply.answer is None for _, reply in absent)} are declined."
    )


if __name__ == "__main__":
    folders = Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve()
    table(["Set: kind (questions)", "Right", "Wrong", "Declined", "Short F1"], everything(*folders))
    pdf_questions(*folders)
