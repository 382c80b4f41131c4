"""Joins the lines of a table's body into rows, since a cell's text may wrap over several lines."""

import re
from dataclasses import dataclass

from pincite_indexer.readers.layout.tables.grid import Placed
from pincite_indexer.readers.layout.tables.phrases import Line, Phrase

_UNFINISHED = re.compile(r"(?:[-,;&/]|\b(?:and|or|of|to|for|from|in|on|by|at|with|the|net of))$")


@dataclass(slots=True)
class _Row:
    cells: dict[int, Placed]
    first: Line
    last: Line

    @property
    def label(self) -> list[Phrase]:
        return self.cells[0].phrases if 0 in self.cells else []

    @property
    def is_label(self) -> bool:
        return self.cells.keys() == {0}

    @property
    def values(self) -> set[int]:
        return {column for column, cell in self.cells.items() if column and cell.phrases[0].is_value}

    def extend(self, below: _Row) -> None:
        for column, cell in below.cells.items():
            self.cells.setdefault(column, Placed([], cell.rows, cell.columns)).phrases += cell.phrases
        self.last = below.last


def body_cells(lines: list[tuple[Line, list[tuple[Phrase, range]]]], first_row: int) -> list[Placed]:
    """Takes each line with the columns of its phrases, and numbers the rows from `first_row`."""
    singles = []
    for line, phrases in lines:
        cells: dict[int, Placed] = {}
        for phrase, columns in phrases:
            cells.setdefault(columns.start, Placed([], range(0), columns)).phrases.append(phrase)
        singles.append(_Row(cells, line, line))
    # A label wraps when it comes near the next column.
    starts = (phrase.left - 3 * line.size for line, phrases in lines for phrase, columns in phrases if columns.start)
    margin = max([min(starts, default=0), *(row.label[-1].right for row in singles if row.label)])
    rows: list[_Row] = []
    for row in singles:
        if rows and _continues(rows[-1], row, margin):
            rows[-1].extend(row)
        else:
            rows.append(row)
    placed = []
    for number, row in enumerate(rows, first_row):
        for column, cell in row.cells.items():
            stop = min([cell.columns.stop, *(other for other in row.cells if other > column)])
            placed.append(Placed(cell.phrases, range(number, number + 1), range(column, stop)))
    return placed


def _continues(row: _Row, below: _Row, margin: float) -> bool:
    gap = (below.first.top - row.last.bottom) / row.last.size
    if gap > 0.8 or (row.values and below.values and (row.values & below.values or below.label)):
        return False
    if gap < -0.2:  # A cell that is centred beside a wrapped one stands between its two lines.
        return True
    if not below.label:
        return not below.values or (row.is_label and not row.label[-1].text.endswith(":"))
    if not row.label or row.label[-1].text.endswith(":"):
        return False
    last, following = row.label[-1], below.label[0]
    goes_on = following.text[:1].islower() or bool(_UNFINISHED.search(last.text))
    if not row.is_label:
        is_rest = below.is_label or len(below.cells) < len(row.cells)
        return is_rest and not below.values and (goes_on or following.text.startswith("("))
    first_word = following.words[0]
    is_full = len(last.words) > 5 and last.right + first_word[2] - first_word[0] > margin
    return goes_on or is_full or following.text[:1] in ("(", "$")
