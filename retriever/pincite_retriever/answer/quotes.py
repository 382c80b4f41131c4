"""A quote is a stretch of a passage. Every answer rests on quotes."""

import re
from typing import NamedTuple

from pincite_indexer.sentences import BETWEEN_CELLS, lines, sentences
from pincite_indexer.terms import UNSPACED, key_terms, terms
from pincite_retriever.types import Hit

MAX_WORDS = 80
_WORDS, _CHARACTERS = re.compile(r"(?:\S+[^\S\n]*){1,40}"), re.compile(r".{1,80}")


class Quote(NamedTuple):
    hit: Hit
    start: int
    end: int

    @property
    def text(self) -> str:
        return (self.hit.text or "")[self.start : self.end]

    def trimmed(self) -> Quote:
        start = self.end - len(self.text.lstrip())
        return Quote(self.hit, start, start + len(self.text.strip()))


def pieces(hit: Hit) -> list[Quote]:
    """Split a passage into its sentences and a table's rows. A very long sentence is cut between lines or words."""
    text, found = hit.text or "", []
    rows = [span for span in lines(text, 0, len(text)) if BETWEEN_CELLS in text[span[0] : span[1]]]
    spans, done = [], 0
    for heading in hit.headings[-3:]:  # A heading has no full stop, and would run into the sentence below it.
        if found_at := re.compile(r"[#\s]*" + r"\s+".join(map(re.escape, heading.split())) + r"[ \t]*\n").match(
            text, done
        ):
            spans.append(found_at.span())
            done = found_at.end()
    rows = [span for span in rows if span[0] >= done]
    for start, end in [*rows, (len(text), len(text))]:
        spans += [*sentences(text, done, start), (start, end)]
        done = end
    for span in spans:
        if span in rows or length(text[span[0] : span[1]], hit) <= MAX_WORDS:
            found.append(Quote(hit, *span))
        else:
            cuts = (_CHARACTERS if hit.language == UNSPACED else _WORDS).finditer(text, *span)
            found += (Quote(hit, *cut.span()) for cut in cuts)
    return [quote.trimmed() for quote in found if quote.text.strip()]


def is_heading(quote: Quote) -> bool:
    return " ".join(quote.text.lstrip("# ").split()) in quote.hit.headings


def length(text: str, hit: Hit) -> int:
    return len(text) // 2 if hit.language == UNSPACED else len(text.split())


def overlap(text: str, quote: Quote) -> float:
    """The share of the text's key terms that the quote has."""
    wanted = set(key_terms(text, quote.hit.language))
    return len(wanted.intersection(terms(quote.text, quote.hit.language))) / len(wanted) if wanted else 0
