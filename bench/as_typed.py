"""Queries as people type them: figures, typos and whole paragraphs. python -m bench.as_typed DATA STORE"""

import random
import re
import string
import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from statistics import mean

import pincite
from pincite.evaluation import scratch_for
from pincite_indexer.progress import silent
from pincite_retriever.evaluation import sets
from pincite_retriever.evaluation.evaluate import evaluate
from pincite_retriever.evaluation.metrics import measure
from pincite_retriever.evaluation.sets import LabelledSet, records

FIGURE = re.compile(r"(?<![\w.,])\$?\d+(?:[.,]\d+)+%?(?![\w]|[.,]\d)")
WORD = re.compile(r"[A-Za-z]{4,}")


@contextmanager
def indexed(folder: Path, home: Path) -> Iterator[tuple[pincite.Store, LabelledSet]]:
    scratch = scratch_for(folder.resolve(), "minilm", home)
    labelled = sets.load(folder.resolve(), "test", scratch)
    with pincite.open(scratch / "store") as store:
        store.index(*labelled.documents, spaces=["minilm"])
        yield store, labelled


def figures(data: Path, home: Path) -> None:
    for name in ("filings", "pdf-questions"):
        with indexed(data / name, home) as (store, _):
            pages, reader = defaultdict(set), store.reader()
            for passage in (each for document in reader.documents() for each in reader.passages(document.chunk_ids)):
                for figure in FIGURE.findall(passage.text or ""):
                    pages[figure.strip("$%")].add((figure, passage.path, passage.page))
            lone = [min(found) for found in pages.values() if len({place[1:] for place in found}) == 1]
            printed = bare = 0
            for figure, *place in random.Random(0).sample(sorted(lone), 100):
                first = [
                    store.search(typed, k=1, pictures=False).hits[0] for typed in (figure, figure.replace(",", ""))
                ]
                printed += [first[0].path, first[0].page] == place
                bare += [first[1].path, first[1].page] == place
            print(f"- Of 100 figures that stand on one page of {name}, {printed} come first as printed, ", end="")
            print(f"and {bare} without their commas.")


def with_typo(query: str, counts: Counter[str], chance: random.Random) -> str:
    """Leaves out, adds, replaces or swaps one letter in the query's rarest word that the documents have."""
    if not (words := [word for word in WORD.findall(query) if counts[word.lower()]]):
        return query
    word = min(words, key=lambda each: counts[each.lower()])
    at, letter = chance.randrange(len(word) - 1), chance.choice(string.ascii_lowercase)
    rests = [word[at + 1 :], letter + word[at:], letter + word[at + 1 :], word[at + 1] + word[at] + word[at + 2 :]]
    return re.sub(rf"\b{word}\b", word[:at] + chance.choice(rests), query, count=1)


def typos(data: Path, home: Path) -> None:
    counts = Counter(
        word for each in records(data / "xquad/en/corpus.jsonl") for word in WORD.findall(each["text"].lower())
    )
    chance = random.Random(0)
    with indexed(data / "xquad/en", home) as (store, clean):
        typed = replace(clean, questions=[replace(q, text=with_typo(q.text, counts, chance)) for q in clean.questions])
        before, after = (
            evaluate(store.retriever, each, ["hybrid"], silent, space="minilm", within_file=True)
            .recipes[0]
            .measures["ndcg@10"]
            .mean
            for each in (clean, typed)
        )
    print(
        f"- With a typo in each query's rarest word, XQuAD en keeps {after / before:.1%} of its nDCG of {before:.3f}."
    )


def paragraphs(data: Path, home: Path) -> None:
    abstracts = {each["_id"]: each["text"] for each in records(data / "cranfield/corpus.jsonl")}
    scores = defaultdict(list)
    with indexed(data / "cranfield", home) as (store, labelled):
        for question in labelled.questions:
            (first, _), *others = question.relevant.items()
            for mode in ("hybrid", "keyword", "vector") if others and abstracts[first].strip() else ():
                items = dict.fromkeys(map(labelled.item, store.search(abstracts[first], k=30, mode=mode).hits))
                scores[mode].append(measure([item for item in items if item != first], dict(others))["ndcg@10"])
    found = ", ".join(f"{mean(each):.3f} by {mode}" for mode, each in scores.items())
    print(f"- With a Cranfield abstract as the query for the others that answer its question, nDCG is {found}.")


if __name__ == "__main__":
    for part in (figures, typos, paragraphs):
        part(Path(sys.argv[1]), Path(sys.argv[2]))
