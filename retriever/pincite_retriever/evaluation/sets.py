"""Loads a labelled set, which is either a BEIR folder or a folder of documents with a file of questions."""

import csv
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pincite_gateway.errors import InvalidRequest
from pincite_retriever.types import Hit


@dataclass(frozen=True)
class Question:
    text: str
    relevant: dict[str, int]  # This maps each relevant item, as `LabelledSet.item` names it, to its relevance grade.
    file: str | None = None


@dataclass(frozen=True)
class LabelledSet:
    kind: str
    documents: list[Path]  # These files and folders must be indexed before the questions are run.
    questions: list[Question]
    item: Callable[[Hit], str]  # This names the item that a hit is judged as: its document, or its page.
    generated: bool = False

    def __post_init__(self) -> None:
        if not self.questions:
            raise InvalidRequest("The set has no question with a label.")


def load(folder: Path, split: str, scratch: Path) -> LabelledSet:
    try:
        if (folder / "corpus.jsonl").exists():
            return _beir(folder, split, scratch)
        if (file := folder / "questions.jsonl" if folder.is_dir() else folder).is_file():
            return _questions(file)
    except (OSError, KeyError, ValueError, TypeError) as error:
        reason = f"a record lacks {error}" if isinstance(error, KeyError) else error
        raise InvalidRequest(f"Cannot read the set {folder}: {reason}. See docs/evaluation.md.") from None
    raise InvalidRequest(
        f"{folder} has neither corpus.jsonl nor questions.jsonl. "
        "With no labels, draw some: pincite eval DIR --generate 200."
    )


def records(file: Path) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(file.read_text("utf-8-sig").split("\n"), 1):
        try:
            if line.strip():
                yield json.loads(line)
        except ValueError:
            raise ValueError(f"line {number} of {file.name} is not JSON") from None


def _beir(folder: Path, split: str, scratch: Path) -> LabelledSet:
    """Each record is written out as a note, so that it is read, cut and searched as a user's file would be."""
    grades: dict[str, dict[str, int]] = defaultdict(dict)
    for row in csv.DictReader((folder / "qrels" / f"{split}.tsv").read_text("utf-8-sig").splitlines(), delimiter="\t"):
        if int(row["score"]) > 0:
            grades[row["query-id"]][row["corpus-id"]] = int(row["score"])
    texts = {str(each["_id"]): each["text"] for file in sorted(folder.glob("queries*.jsonl")) for each in records(file)}

    notes, ids = scratch / "_", {}
    notes.mkdir(parents=True, exist_ok=True)
    for number, record in enumerate(records(folder / "corpus.jsonl")):
        # File names are searched too, so each note gets a name that no query holds. Its real ID could leak a label.
        note = notes / f"zq{str(number).translate(str.maketrans('0123456789', 'bcdfghjklm'))}.md"
        title = " ".join((record.get("title") or "").split())
        content = (f"# {title}\n\n" * bool(title) + record["text"]).encode(errors="replace")
        if not note.exists() or note.read_bytes() != content:
            note.write_bytes(content)
        ids[note.name] = str(record["_id"])
    for note in notes.iterdir():
        if note.name not in ids:
            note.unlink()
    questions = [Question(texts[key], relevant) for key, relevant in grades.items()]
    return LabelledSet("beir", [notes], questions, lambda hit: ids[Path(hit.path).name])


def _questions(file: Path) -> LabelledSet:
    """A question is judged by page, or by file if it names no pages."""
    found = list(records(file))
    root = file.parent / "docs" if (file.parent / "docs").is_dir() else file.parent
    questions, paged = [], set()
    for number, record in enumerate(found, 1):
        if record.get("pages") == []:  # An empty list means that the documents do not answer the question.
            continue
        if not (path := (root / record["file"]).resolve()).exists():
            raise ValueError(f"question {number} names {path}, which does not exist")
        if record.get("pages"):
            paged.add(str(path))
        relevant = {f"{path}#{page}": 1 for page in record.get("pages") or [None]}
        questions.append(Question(record["question"], relevant, str(path)))
    files = sorted({Path(question.file or "") for question in questions})
    documents = [root] if root != file.parent else []
    documents += [each for each in files if not any(each.is_relative_to(folder.resolve()) for folder in documents)]

    def item(hit: Hit) -> str:
        return f"{hit.path}#{hit.page if hit.path in paged else None}"

    return LabelledSet("questions", documents, questions, item, generated=any(each.get("generated") for each in found))
