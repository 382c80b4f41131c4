"""Quoted answers, and declining to answer: python -m bench.answers DATA"""

import argparse
import re
import tempfile
from pathlib import Path

import pincite
from bench.harness import table
from pincite.evaluation import evaluate, scratch_for
from pincite_retriever.evaluation.sets import records


def xquad(data: Path, store: pincite.Store) -> list[tuple[str, list[str] | None]]:
    """Backend XQuAD en without every third article. Gives each question, with its answers if they are in the store."""
    folder, notes = data / "xquad/en", store.folder.parent / "notes"
    notes.mkdir(exist_ok=True)
    kept = {
        each["_id"]: each["text"]
        for each in records(folder / "corpus.jsonl")
        if int(re.findall(r"\d+", each["_id"])[0]) % 3
    }
    for name, text in kept.items():
        (notes / f"{name}.txt").write_text(text, "utf-8")
    store.index(notes)
    source = dict(line.split("\t")[:2] for line in (folder / "qrels/test.tsv").read_text().splitlines())
    return [
        (each["text"], each["metadata"]["answers"] if source[each["_id"]] in kept else None)
        for each in records(folder / "queries.jsonl")
    ]


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.1%} of {len(outcomes)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--store", type=Path, help="where `pincite eval` has already indexed pdf-questions")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        with pincite.open(Path(scratch, "store")) as store:
            answers = [(gold, store.ask(question).answer) for question, gold in xquad(options.data, store)]
        rows = []
        for name, part in [("XQuAD en, second half", answers[len(answers) // 2 :]), ("XQuAD en, all", answers)]:
            right = [
                bool(said and len(said.split()) <= 80 and any(each in said for each in gold))
                for gold, said in part
                if gold
            ]
            rows.append([name, share(right), share([said is None for gold, said in part if not gold])])
        table(["Set", "Holds the gold string", "Declined, where it should be"], rows)

        folder, where = (options.data / "pdf-questions").resolve(), options.store or Path(scratch, "eval")
        evaluate(folder, store=where)
        with pincite.open(scratch_for(folder, "minilm", where) / "store") as store:
            for name in ("unanswerable", "questions"):
                declined = [
                    store.ask(each["question"], path=each["file"]).answer is None
                    for each in records(folder / f"{name}.jsonl")
                ]
                print(f"\nOn pdf-questions' {name}.jsonl, it declines {share(declined)}.")


if __name__ == "__main__":
    main()
