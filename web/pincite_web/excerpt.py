"""Splits a passage into plain and matched runs, so that a template can mark matches without making HTML."""

import re
from collections.abc import Iterator

from pincite_indexer.terms import key_terms, terms

_WORD = re.compile(r"[^\W_]+")


def marked(text: str, query: str) -> Iterator[tuple[str, bool]]:
    wanted = set(key_terms(query))
    done = 0
    for word in _WORD.finditer(text):
        if wanted.intersection(terms(word[0])):
            yield text[done : word.start()], False
            yield word[0], True
            done = word.end()
    yield text[done:], False
