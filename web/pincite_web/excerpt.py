"""Picks the excerpt of a passage that has most of the query's words. It returns (text, is_match) runs, never HTML."""

import re
from functools import lru_cache

from pincite_indexer.sentences import HAN_AND_KANA, reflowed
from pincite_indexer.terms import key_terms, terms

LENGTH = 300
_WORD = re.compile(rf"[{HAN_AND_KANA}]|\d+(?:[.,]\d+)+|[^\W_{HAN_AND_KANA}]+")
_TITLE = re.compile(r"\A([^\n|]{0,60}\w)\n+(?=[A-Z])")  # A heading is set off, or it would run into its first sentence.
_MARKUP = re.compile(r"^#+ |\|[-:| ]{3,}\|", re.MULTILINE)


def excerpt(text: str, query: str, language: str) -> list[tuple[str, bool]]:
    text, wanted = reflowed(_TITLE.sub(r"\1 · ", _MARKUP.sub("", text))), _wanted(query, language)
    matches = [word.span() for word in _WORD.finditer(text) if _stem(word[0], language) in wanted]
    starts = [at for at, _ in matches]
    best = max(starts[:20], key=lambda first: sum(0 <= at - first < LENGTH - 60 for at in starts), default=0)
    start = text.rfind(" ", 0, max(min(best - 50, len(text) - LENGTH), 0)) + 1
    if best - start > LENGTH:  # Text without spaces, such as Chinese, has no word boundary to start at.
        start = best - 50
    end = space if 0 < (space := text.find(" ", start + LENGTH)) < start + LENGTH + 30 else start + LENGTH + 30
    runs, done = [("… " * (start > 0), False)], start
    for first, last in matches:
        if start <= first and last <= end:
            runs += (text[done:first], False), (text[first:last], True)
            done = last
    return [*runs, (text[done:end] + " …" * (end < len(text)), False)]


@lru_cache(maxsize=16)
def _wanted(query: str, language: str) -> frozenset[str]:
    return frozenset(key_terms(query, language))


@lru_cache(maxsize=50_000)
def _stem(word: str, language: str) -> str:
    return "".join(terms(word, language)[:1])
