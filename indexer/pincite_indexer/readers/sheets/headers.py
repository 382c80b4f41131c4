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
_PLAIN_NUMBER = re.compile(r"\d{1,6}(?:[.,]\d\d?)?")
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


def is_scale(row: Row, data: list[Row]) -> bool:
    """Whether a row's numbers name its columns, as sizes do. They then follow an order that no row of data follows."""
    numbers = _numbers(row)
    if not data or len(numbers) < max(2, len(row) - 2):  # A label and a total may stand beside the numbers.
        return False
    if _rises(numbers) and all(min(other) < min(row) for other in data):  # The corner over the rows' labels is empty.
        return True
    return any(
        is_ordered(numbers) and not any(is_ordered(_numbers(other)) for other in data)
        for is_ordered in (_has_even_steps, _doubles, _rises_for_long)
    )


def holds_labels(cells: list[str]) -> bool:
    """Whether a column says what its rows are about, by words, dates or years, rather than giving their figures."""
    starts = [text[:_CHARACTERS] for text in cells if not _MISSING.fullmatch(text[:_CHARACTERS])]
    labels = [text for text in starts if _DATE.fullmatch(text) or _YEAR.fullmatch(text) or not _FIGURE.fullmatch(text)]
    return 2 * len(labels) > len(starts)


def _numbers(row: Row) -> list[float]:
    return [float(text.replace(",", ".")) for text in row.values() if _PLAIN_NUMBER.fullmatch(text)]


def _rises(numbers: list[float]) -> bool:
    return all(before < after for before, after in pairwise(numbers))


def _rises_for_long(numbers: list[float]) -> bool:
    """Three numbers rise by chance too often to count."""
    return len(numbers) > 3 and _rises(numbers)


def _has_even_steps(numbers: list[float]) -> bool:
    steps = {round(after - before, 6) for before, after in pairwise(numbers)}
    return len(numbers) > 2 and len(steps) == 1 and steps != {0}


def _doubles(numbers: list[float]) -> bool:
    return len(numbers) > 2 and all(0 < after == 2 * before for before, after in pairwise(numbers))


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
