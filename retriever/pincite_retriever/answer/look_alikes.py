"""Finds the names in a question about a table, since a reranker would take Tom Becker's row for Jane Becker's."""

import re
from collections.abc import Collection
from itertools import pairwise
from typing import NamedTuple

from pincite_indexer.sentences import cells
from pincite_indexer.terms import identifiers, key_terms, terms

MAX_NAMES = 20
_TITLES = "mr mrs ms miss dr prof"
_OPENING = re.compile(r"(?:^|[.?!] )(\w+)")
_RUN = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")  # A run is a sequence of words with only spaces between them.


class Name(NamedTuple):
    """Two words of a name, or a code such as a date, whose parts must be in order too."""

    parts: frozenset[str]
    code: str = ""

    def is_in(self, row: str) -> bool:
        return self.parts <= {*terms(row)} and self.code in row.lower()

    def is_missed_by(self, row: str) -> bool:
        return not self.parts.isdisjoint(terms(row)) and not self.is_in(row)


def names_in(question: str, rows: list[str], headings: Collection[str]) -> list[Name]:
    codes = [Name(frozenset(terms(code)), code) for code in identifiers(question) if re.search(r"\d", code)]
    labels, meant = {*terms(" ".join([*headings, _TITLES]))}, {*key_terms(question)}
    known = [terms(cell) for row in rows for cell in cells(row) if cell.istitle()]
    firsts, lasts = {word for name in known for word in name[:-1]}, {word for name in known for word in name[1:]}
    pairs, openings, no_capitals = [], {*_OPENING.findall(question)}, question[1:].islower()
    for first, last in (pair for run in _RUN.findall(question) for pair in pairwise(run.split())):
        if len(parts := terms(f"{first} {last}")) != 2 or labels.intersection(parts):
            continue
        if first.istitle() and last.istitle():  # A capital letter at the start of a sentence is no sign of a name.
            is_name = parts[1] in meant and (parts[0] in meant or first not in openings)
        else:  # In a question without capitals, a pair is a name only if half of it is in a name in the table.
            is_name = no_capitals and meant.issuperset(parts) and (parts[0] in firsts or parts[1] in lasts)
        if is_name:
            pairs.append(Name(frozenset(parts)))
    return (codes + pairs)[:MAX_NAMES]
