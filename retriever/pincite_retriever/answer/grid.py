"""Reads a table's passage back into rows and cells. A table of any format has the same form there."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

from pincite_indexer.sentences import cells
from pincite_retriever.answer.figures import YEAR, as_figure, years_in
from pincite_retriever.answer.quotes import Quote
from pincite_retriever.context import Context
from pincite_retriever.types import Hit

GAP = 2  # A table goes on after this many other chunks, such as a page's footnotes, if its header comes again.
_ROWS = re.compile(r"\brows? (?:(\d+)-)?(\d+)$")  # A spreadsheet hit's `place` ends like "rows 2-9".
_BAR = re.compile(r"(?<!\S)\|(?!\S)")
_TOTAL = re.compile(r"(?i)((sub|grand )?total|summe|gesamt)\b")


class Row(NamedTuple):
    line: Quote
    cells: list[str]
    section: str  # A section is a line with no values, such as "Current assets", which names the rows below it.

    @property
    def is_total(self) -> bool:
        """A row of figures with no label is the total of those above it."""
        return not self.cells[0] or bool(_TOTAL.match(self.cells[0]))

    def cell(self, column: int) -> Quote:
        edges = [-1, *(bar.start() for bar in _BAR.finditer(self.line.text)), len(self.line.text)]
        return Quote(self.line.hit, self.line.start + edges[column] + 1, self.line.start + edges[column + 1]).trimmed()


@dataclass(frozen=True)
class Grid:
    hit: Hit
    title: str  # The title is the words above the table: its caption, its units, or the sentence that leads to it.
    header: str  # It is "" if the table has none.
    columns: list[str]
    rows: list[Row]

    def column(self, number: int) -> str:
        return self.columns[number] if number < len(self.columns) else ""

    def under_header(self, *rows: Row) -> str:
        return "\n".join(filter(None, [self.header, *(row.line.text for row in rows)]))

    def years(self, row: Row, column: int) -> list[int]:
        """The years that a cell is for. Its column is the likeliest to say, and then its row and its section."""
        label = row.cells[0] if column else ""
        return years_in(self.column(column)) or years_in(label) or years_in(row.section)


def grid_of(hit: Hit) -> Grid | None:
    lines = [Quote(hit, *line.span()) for line in re.finditer("(?m)^.+$", hit.text or "")]
    first = next((at for at, line in enumerate(lines) if _BAR.search(line.text)), None)
    if first is None or not (hit.kind == "table" or _ROWS.search(hit.place)):
        return None
    # A store of format 1 has a sheet's header as the innermost heading, even if that is only its first record.
    header = lines[first].text if hit.kind == "table" else next(reversed(hit.headings), "")
    if not _is_header(cells(header), [cells(line.text) for line in lines[first + 1 :]]):
        header = ""
    rows, section = [], ""
    for line in (each for each in lines[first:] if each.text != header):
        if len(its := cells(line.text)) == 1:
            section = line.text
        else:
            rows.append(Row(line, its, section))
            section = "" if rows[-1].is_total and not years_in(section) else section
    title = " ".join(" ".join(line.text for line in lines[:first]).split())
    return Grid(hit, title, header, cells(header) if header else [], rows)


def continuations(grid: Grid, step: int, context: Context) -> Iterator[Grid]:
    """The chunks after this one, or with a `step` of -1 before it, that have its header under the same headings."""
    hit, last = grid.hit, grid.hit.chunk_id
    for chunk_id in count(hit.chunk_id + step, step):
        near = [each for each in context.passages([chunk_id]) if each.document_id == hit.document_id]
        if not near or abs(chunk_id - last) > (GAP + 1 if hit.page else 1):
            return
        other = grid_of(Hit(**vars(hit) | vars(near[0])))
        if other and (other.header, other.hit.headings) == (grid.header, hit.headings):
            last = chunk_id
            yield other


def row_number(row: Row) -> int | None:
    """The number that a sheet shows beside this row."""
    hit = row.line.hit
    found = _ROWS.search(hit.place)
    return int(found[2]) - (hit.text or "").count("\n", row.line.start) if found else None


def placed(row: Row) -> Quote:
    """The row's line, cited by its own number if it is in a sheet."""
    hit = row.line.hit
    return row.line._replace(hit=replace(hit, place=_ROWS.sub(f"row {row_number(row)}", hit.place)))


def _is_header(first: list[str], below: list[list[str]]) -> bool:
    """A first row is data if it has a label and then a figure that is no year, with nothing but figures under that."""
    for column, cell in enumerate(first[1:], 1):
        under = [row[column] for row in below if column < len(row) and row[column]]
        if first[0] and as_figure(cell) and not YEAR.fullmatch(cell) and all(map(as_figure, under)):
            return False
    return len(first) > 1
