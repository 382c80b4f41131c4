"""Marks stretches of a text, such as the query's words. Each piece is escaped, so the text is never trusted."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from markupsafe import Markup

from pincite_indexer.sentences import HAN_AND_KANA, reflowed
from pincite_indexer.terms import key_terms, terms

_WORD = re.compile(rf"[{HAN_AND_KANA}]|\d+(?:[.,]\d+)+|[^\W_{HAN_AND_KANA}]+")
_TITLE = re.compile(r"\A([^\n|]{0,60}\w)\n+(?=[A-Z])")  # A heading is set off, or it would run into its first sentence.
_MARKUP = re.compile(r"^#+ |^```.*|`|\*\*|\|[-:| ]{3,}\|", re.MULTILINE)
_OUTER_BORDERS, _CELL_BORDERS = re.compile(r"(?m)^ ?(?:\| )+|(?: \|)+ ?$"), re.compile(r"(?: {1,2}\|)+ ")


class Span(NamedTuple):
    start: int
    end: int
    kind: Literal["word", "quote", "exact"]  # It is a word of the query, an answer's evidence, or the answer's value.


def matches(text: str, query: str, language: str) -> list[Span]:
    """The words of a text that have the same stem as a word of the query."""
    wanted = _wanted(query, language)
    words = _WORD.finditer(text) if wanted else ()
    return [Span(*word.span(), "word") for word in words if _stem(word[0], language) in wanted]


def marked(text: str, spans: Sequence[Span], start: int = 0, end: int | None = None) -> Markup:
    """The HTML of text[start:end], with a <mark> around each stretch that spans cover."""
    end = len(text) if end is None else end
    spans = [span for span in spans if span.start < end and start < span.end]
    edges = sorted({start, end, *(edge for span in spans for edge in span[:2] if start < edge < end)})
    pieces: list[str] = []
    for left, right in pairwise(edges):
        kinds = " ".join(span.kind for span in spans if span.start <= left < span.end)
        pieces.append(
            Markup('<mark class="{}">{}</mark>').format(kinds, text[left:right]) if kinds else text[left:right]
        )
    return Markup().join(pieces)


def excerpt(text: str, query: str, language: str, length: int = 300) -> Markup:
    """The stretch of a passage that has most of the query's words."""
    text = reflowed(_TITLE.sub(r"\1 · ", _MARKUP.sub("", text)))
    text = _CELL_BORDERS.sub(" · ", _OUTER_BORDERS.sub("", text))  # An excerpt is too narrow to be drawn as a table.
    spans = matches(text, query, language)
    starts = [span.start for span in spans]
    best = max(starts[:20], key=lambda first: sum(0 <= at - first < length * 0.8 for at in starts), default=0)
    start = text.rfind(" ", 0, max(min(best - length // 6, len(text) - length), 0)) + 1
    if best - start > length:  # Text without spaces, such as Chinese, has no word boundary to start at.
        start = best - length // 6
    end = space if 0 < (space := text.find(" ", start + length)) < start + length + 30 else start + length + 30
    return "… " * (start > 0) + marked(text, spans, start, min(end, len(text))) + " …" * (end < len(text))


@lru_cache(maxsize=16)
def _wanted(query: str, language: str) -> frozenset[str]:
    return frozenset(key_terms(query, language))


@lru_cache(maxsize=50_000)
def _stem(word: str, language: str) -> str:
    return "".join(terms(word, language)[:1])
