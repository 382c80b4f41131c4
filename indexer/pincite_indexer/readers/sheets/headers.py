"""Tells a table's header from its data, by comparing each cell with the cells in its column."""

import re
from itertools import pairwise
from typing import NamedTuple

from pincite_indexer.readers.sheets.sheet import Row

_CHARACTERS = 80  # The start of a cell shows its kind, and the patterns would be slow on a very long one.
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR = re.compile(r"(?:19|20)\d\d")
_DATE = re.compile(rf"(?i)\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}|(?:19|20)\d\d[-/]\d\d|(?:\d\d?\W)?{_MONTH}\W[\d ,]+")
_FIGURE = re.compile(r"[\W_]*(?:[A-Z]{3} )?\d[\d\W]*(?:E[+-]\d+| [^\W\d]{1,3}|[kKMB])?\W*")
# People write these where a figure is missing.
_MISSING = re.compile(r"(?i)\W*(?:n/?a|nan|null|none|unknown|pending|tb[acd]|div/0)\W*|[-–—?.]+")
_VARYING = re.compile(r"\d+|[\w.+-]+@[\w.-]+|https?://\S+")


class Votes(NamedTuple):
    """How many of a row's cells look like the name of their column, and how many look like one of its values."""

    names: int
    values: int

    @property
    def is_header(self) -> bool:
        """Most tables have a header, so a row of plain words is taken for one."""
        return self.names > self.values or not self.values

    @property
    def is_surely_header(self) -> bool:
        return self.names > 0 and not self.values


def votes(row: Row, data: list[Row]) -> Votes:
    """Judges a row against some rows of data, as the `csv` module's `has_header` does."""
    names = values = 0
    row, *data = ({column: text[:_CHARACTERS] for column, text in each.items()} for each in [row, *data])
    is_series = _is_series([text for text in row.values() if _FIGURE.fullmatch(text)])
    for column, text in row.items():
        others = [other[column] for other in data if column in other and other != row]
        alike = sum(_shape(other) == _shape(text) for other in others)
        has_figures = 2 * sum(map(_is_figure, others)) > len(others)
        if _DATE.fullmatch(text):  # A date names a column only if the column holds other figures.
            is_name = has_figures and not any(map(_DATE.fullmatch, others))
        elif _is_figure(text):
            is_name = is_series and not (others and all(map(_YEAR.fullmatch, others)))
        elif alike > 1 or 2 * alike > len(others):
            is_name = False
        elif has_figures and not _MISSING.fullmatch(text):
            is_name = True
        else:
            continue
        names, values = names + is_name, values + (not is_name)
    return Votes(names, values)


def _is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text) or _DATE.fullmatch(text))


def _shape(text: str) -> str:
    """INV-7 and INV-8 have the same shape, and so have any two email addresses."""
    return _VARYING.sub("0", text)


def _is_series(figures: list[str]) -> bool:
    """Whether the figures are years that are close together, or count up as the days of a month do."""
    if not all(text.isdecimal() and len(text) <= 4 for text in figures):
        return False
    steps = {int(after) - int(before) for before, after in pairwise(figures)}
    if all(map(_YEAR.fullmatch, figures)):
        return all(abs(step) <= 10 for step in steps)
    return len(figures) > 4 and steps == {1}
