"""Splits a passage into plain and matched runs, so that a template can mark matches without making HTML."""

import re
from collections.abc import Iterator

from pincite_indexer.terms import terms

_WORD = re.compile(r"[^\W_]+")
_UNREMARKABLE = set(
    terms("a an and are at be by can do does for how i in is it my of on or the to what when with")
)


def marked(text: str, query: str) -> Iterator[tuple[str, bool]]:
    wanted = set(terms(query))
    wanted = wanted - _UNREMARKABLE or wanted
    done = 0
    for word in _WORD.finditer(text):
        if wanted.intersection(terms(word[0])):
            yield text[done : word.start()], False
            yield word[0], True
            done = word.end()
    yield text[done:], False
