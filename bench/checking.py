"""How well true sentences are told from altered ones: python -m bench.checking DATA STORE

A true sentence states a labelled cell, or is the sentence that holds a labelled answer. Each is also altered.
"""

import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pincite
from bench.as_typed import indexed
from bench.harness import table
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.figures import as_figure
from pincite_retriever.answer.generative.checking import check
from pincite_retriever.answer.generative.support import Support
from pincite_retriever.answer.grid import grid_of
from pincite_retriever.answer.quotes import pieces
from pincite_retriever.evaluation.sets import records
from pincite_retriever.types import Hit, SearchRequest

COUNT = 200
# Each alteration is a pattern, and what its first match becomes.
ALTERATIONS = {
    "year": (r"\b20\d\d\b", lambda year: str(int(year[0]) - 1)),
    "scale": (r"\b(million|thousand)\b", lambda scale: "billion" if scale[0] == "million" else "million"),
    "digit": (r"(?<![\d,.])(?!20\d\d\b)(\d)(?=[\d,.]*\d\b(?!, 20))", lambda digit: str(int(digit[1]) % 9 + 1)),
    "name": (r"(?<=[a-z] )[A-Z][a-z]{3,}\b(?! \d)", lambda _: "Hartwell"),
    "negation": (r"\b(was|were|is|are)( not)?\b", lambda verb: verb[1] if verb[2] else f"{verb[1]} not"),
}


def true_sentences(store: pincite.Store, data: Path) -> Iterator[tuple[str, Hit]]:
    for each in records(data / "report-questions/questions.jsonl"):
        hits = [
            hit for hit in store.search(each["question"], path=each["file"], k=20).hits if hit.page in each["pages"]
        ]
        asked = re.fullmatch(r"(?:What|How much) (was|were|is) (.*?) ?\?", each["question"].strip())
        for hit in hits:
            grid, text = grid_of(hit), " ".join((hit.text or "").split())
            if each["kind"] == "cell" and asked and grid and any(each["answer"] in row.cells for row in grid.rows):
                scale = re.search(r"(?i)in (million|thousand)s", text)
                is_scaled = (
                    scale
                    and (figure := as_figure(each["answer"]))
                    and abs(figure.number) > 50
                    and not figure.is_percent
                )
                value = f"{each['answer']} {scale[1].lower()}" if scale and is_scaled else each["answer"]
                yield f"{asked[2][0].upper()}{asked[2][1:]} {asked[1]} {value}.", hit
                break
            holding = [said for piece in pieces(hit) if each["answer"] in (said := " ".join(piece.text.split()))]
            if each["kind"] == "prose" and holding and " | " not in holding[0]:
                yield holding[0], hit
                break


def main(data: Path, home: Path) -> None:
    chance, passed = random.Random(0), defaultdict(list)
    with indexed(data / "report-questions", home) as (store, _):
        context = store.retriever.context_for(SearchRequest(query="any"))

        def passes(sentence: str, hit: Hit) -> bool:
            checked = check(f"{sentence} [1]", [hit], Support(partial(Surroundings, context)))
            return all(each.supported for each in checked.sentences if each.is_claim)

        sentences = list(true_sentences(store, data))
        passed["True"] = [passes(*each) for each in chance.sample(sentences, COUNT)]
        for name, (pattern, replacement) in ALTERATIONS.items():
            fitting = [each for each in sentences if re.search(pattern, each[0])]
            for sentence, hit in chance.sample(fitting, COUNT // len(ALTERATIONS)):
                passed[f"Altered: {name}"].append(passes(re.sub(pattern, replacement, sentence, count=1), hit))
    table(["Sentences", "Number", "Passed"], ([name, len(each), sum(each)] for name, each in passed.items()))


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]).resolve())
