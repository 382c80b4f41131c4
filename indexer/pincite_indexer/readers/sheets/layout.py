"""Finds the tables on a sheet, each with its title, its header rows and its section rows."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise

from pincite_indexer.readers.captions import MAX_CAPTION_CHARACTERS
from pincite_indexer.readers.sheets.headers import Votes, holds_labels, is_scale, votes
from pincite_indexer.readers.sheets.sheet import Row, Sheet
from pincite_indexer.tables import Position, Table, section_rows_of

SAMPLE_ROWS = 12  # A header is looked for in this many rows, and is judged against this many.
MAX_HEADER_ROWS = 4
MAX_BLANK_ROWS = 10  # A longer gap ends a grid, so that empty rows never fill the memory.


@dataclass
class _Region:
    """The filled rows of one table, by their numbers."""

    rows: list[int]
    header_rows: int = 0
    title: list[int] = field(default_factory=list)


def tables_in(sheet: Sheet) -> Iterator[Table]:
    layout = _Layout(sheet)
    for region in layout.regions():
        if sides := layout.sides(region):
            yield from (table for side in sides for each in side.regions() for table in side.tables(each))
        else:
            yield from layout.tables(region)


def _runs(numbers: list[int], gap: int) -> list[list[int]]:
    """Splits the numbers of rows or of columns wherever more than `gap` are missing."""
    cuts = [index + 1 for index, (a, b) in enumerate(pairwise(numbers)) if b - a > gap + 1]
    return [numbers[start:end] for start, end in pairwise([0, *cuts, len(numbers)]) if start < end]


class _Layout:
    def __init__(self, sheet: Sheet) -> None:
        self._rows, self._numbers = sheet.rows, sorted(sheet.rows)
        self._spans: dict[int, dict[int, tuple[int, int]]] = {}  # The merged cells are kept by row, then by column.
        for (row, column), span in sheet.spans.items():
            if column in sheet.rows.get(row, ()):
                self._spans.setdefault(row, {})[column] = span

    def regions(self) -> Iterator[_Region]:
        """Blank rows also space out the rows of one table, so only a new header or new columns start another."""
        region: _Region | None = None
        loose: list[int] = []  # These rows are a title, a section's name or a remark. What follows them tells which.
        for run in _runs(self._numbers, 0):
            start = self._first_table_row(run)
            loose, body = loose + run[:start], run[start:]
            if not body:
                continue
            if region and not self._starts_table(region, loose, body):
                region.rows += loose + body
            else:
                if region:
                    yield region
                title = self._title(loose, body[0])
                yield from map(_Region, _runs(loose[: len(loose) - len(title)], MAX_BLANK_ROWS))
                region = _Region(body, self._header_rows(body), title)
            loose = []
        if region:
            yield region
        for rows in _runs(loose, MAX_BLANK_ROWS):
            yield _Region(rows, int(not region and self._votes(rows[0]).is_surely_header))

    def sides(self, region: _Region) -> list[_Layout]:
        """Parts tables that stand side by side, with an empty column between them. One table gives an empty list."""
        columns = self._columns(region.rows)
        edges = [run[0] for run in _runs(columns, 0) if len(run) > 1 and run[0] > columns[1]]
        if not edges:
            return []
        sample = region.rows[: 2 * SAMPLE_ROWS]
        left, *others = self._cut(sample, edges)
        edges = [edge for edge, side in zip(edges, others, strict=True) if side._stands_alone(left, sample)]
        return self._cut(region.title + region.rows, edges) if edges else []

    def tables(self, region: _Region) -> Iterator[Table]:
        columns = self._columns(region.rows)
        caption, header_rows = " ".join(map(self._words, region.title)), region.header_rows
        names: tuple[str, ...] = ()
        for numbers in _runs(region.rows, MAX_BLANK_ROWS):
            top = numbers[0]
            rows = (self._rows.get(number, {}) for number in range(top, numbers[-1] + 1))
            grid = [[row.get(column, "") for column in columns] for row in rows]
            spans = _implied_spans(grid[:header_rows]) if self._spans.keys().isdisjoint(numbers[:header_rows]) else {}
            for number in self._spans.keys() & numbers:
                for column, (height, width) in self._spans[number].items():
                    left, right = bisect_left(columns, column), bisect_left(columns, column + width)
                    spans[number - top, left] = min(height, numbers[-1] + 1 - number), right - left
            table = Table(grid, header_rows, spans, caption=caption, carried_header=names, first_line=top + 1)
            yield replace(table, section_rows=_section_rows(table))
            names, header_rows = table.column_names(), 0

    def _columns(self, numbers: list[int]) -> list[int]:
        """The columns in which these rows have any text."""
        return sorted(set[int]().union(*map(self._rows.__getitem__, numbers)))

    def _cut(self, numbers: list[int], edges: list[int]) -> list[_Layout]:
        """Cuts these rows into separate sheets. Each edge is the first column of one."""
        sheets = [Sheet("") for _ in range(len(edges) + 1)]
        for number in numbers:
            for column, text in self._rows[number].items():
                sheets[bisect_right(edges, column)].rows.setdefault(number, {})[column] = text
            for column, span in self._spans.get(number, {}).items():
                sheets[bisect_right(edges, column)].spans[number, column] = span
        return [_Layout(sheet) for sheet in sheets]

    def _stands_alone(self, left: _Layout, sample: list[int]) -> bool:
        """An empty column also spaces out one table, so another table needs its own header and its own labels."""
        own, beside = (next((each for each in side.regions() if each.header_rows), None) for side in (self, left))
        if not (own and beside and (data := own.rows[own.header_rows :])):
            return False
        if own.rows != [number for number in sample if own.rows[0] <= number <= own.rows[-1]]:
            return False  # Remarks on some rows of the left table leave its other rows empty.
        top, left_top = own.rows[0], beside.rows[0]
        if top != left_top and not self._votes(top).is_surely_header:
            return False
        first = self._columns(own.rows)[0]
        is_same_name = own.header_rows == 1 and self._rows[top].get(first) == next(iter(left._rows[left_top].values()))
        return is_same_name or holds_labels(
            [self._rows[number][first] for number in data if first in self._rows[number]]
        )

    def _first_table_row(self, run: list[int]) -> int:
        """Skips the rows above a table: those with one cell, and short ones such as "Account | 1234" over a header."""
        start = next((index for index, number in enumerate(run) if len(self._rows[number]) > 1), len(run))
        if start == len(run):
            return start
        widths = [len(self._rows[number]) for number in run[start : start + SAMPLE_ROWS]]
        full = start + next(index for index, width in enumerate(widths) if width > max(widths) / 2)
        if full > start and self._votes(run[full]).is_surely_header:
            start = full
        while start and self._is_upper_header(run[start - 1], run[start]):
            start -= 1
        return start

    def _is_upper_header(self, number: int, below: int) -> bool:
        """Whether a short row names columns. A title starts at the table's left edge, and a column's name does not."""
        row, under = self._rows[number], self._rows[below]
        is_over_values = len(row) > 1 or number in self._spans or len(under) == 2
        if min(row) > min(under):
            return is_over_values or self._starts_figures(min(row), below)
        is_pair = len(row) == 2 and max(row) - min(row) == 1 and number not in self._spans
        # In "Region | Sales" over " | Q1 | Q2", the first cell names the column that the lower row leaves unnamed.
        is_label_and_value = is_pair and (min(row) in under or row[min(row)].endswith(":"))
        return len(row) > 1 and not is_label_and_value and self._votes(number).is_header

    def _starts_figures(self, column: int, header: int) -> bool:
        """Whether the columns under a header hold labels up to this column, and figures from it on."""
        data = self._below(header)
        return self._votes(header).is_surely_header and all(
            holds_labels([row[each] for row in data if each in row]) == (each < column) for each in self._rows[header]
        )

    def _starts_table(self, region: _Region, title: list[int], body: list[int]) -> bool:
        row = self._rows[body[0]]
        above = [self._rows[number] for number in region.rows[:MAX_HEADER_ROWS] + region.rows[-SAMPLE_ROWS:]]
        if region.header_rows and row == above[0]:
            return True
        if len(region.rows) == region.header_rows and len(row) <= len(above[0]) + 1:
            return False  # A blank row may stand between a header and its data.
        columns = set[int]().union(*above)
        if 2 * len(row.keys() & columns) <= len(row):
            return True
        if len(body) < 2 or not (below := self._votes(body[0], body)).is_header:
            return False
        if below.names:  # One word among figures, such as "waived", is too little to tell a header from a record.
            return below.names > 1 or len(row) < 3 or bool(title) or not row.keys() <= columns
        # A row of words over more words is a header only if it does not fit the table above.
        data = region.rows[max(region.header_rows, len(region.rows) - SAMPLE_ROWS) :]
        before = votes(row, [self._rows[number] for number in data])
        is_set_apart = bool(title) and (title[0] - region.rows[-1] > 2 or row.keys() != above[0].keys())
        return not before.values and (before.names > 0 or is_set_apart or len(row.keys() - columns) > 1)

    def _header_rows(self, body: list[int]) -> int:
        if not (self._votes(body[0]).is_header or is_scale(self._rows[body[0]], self._below(body[0]))):
            return 0
        count = 1
        while count < min(MAX_HEADER_ROWS, len(body) - 1) and self._goes_on(body[count - 1], body[count]):
            count += 1
        return count

    def _goes_on(self, upper: int, lower: int) -> bool:
        """Whether a header goes on into the next row, which then divides its columns or gives their units."""
        above, row, spans = self._rows[upper], self._rows[lower], self._spans.get(upper, {}).values()
        if any(height > 1 for height, _ in spans):
            return True
        found = self._votes(lower)
        has_corner = min(above) != min(row)
        if any(width > 1 for _, width in spans):
            return len(row) > 1 and (found.is_surely_header or (has_corner and found.is_header))
        if 2 * len(above) <= len(row) and max(above) - min(above) >= len(above) and found.is_header:
            return True  # A few names with gaps between them each stand over a group of columns.
        has_repeats = len(set(above.values())) < len(above)  # Some programs write a group's name over each column.
        return found.is_surely_header and (has_corner or has_repeats or not row.keys() <= above.keys())

    def _votes(self, number: int, among: list[int] | None = None) -> Votes:
        """Judges a row against the rows below it."""
        return votes(self._rows[number], self._below(number, among))

    def _below(self, number: int, among: list[int] | None = None) -> list[Row]:
        among = among or self._numbers
        start = bisect_left(among, number) + 1
        return [self._rows[each] for each in among[start : start + SAMPLE_ROWS]]

    def _title(self, loose: list[int], top: int) -> list[int]:
        """Returns the last rows above a table that are near enough and short enough to be its caption."""
        title: list[int] = []
        for number in reversed(loose):
            length = sum(len(self._words(each)) + 1 for each in [number, *title])
            if length > MAX_CAPTION_CHARACTERS or (title[0] if title else top) - number > (
                2 if title else MAX_BLANK_ROWS
            ):
                break
            title.insert(0, number)
        return title

    def _words(self, number: int) -> str:
        return " ".join(" ".join(self._rows[number].values()).split())


def _implied_spans(header: list[list[str]]) -> dict[Position, tuple[int, int]]:
    """CSV cannot merge cells, so a name in an upper header row also covers the empty cells on its right."""
    spans = {}
    for row, texts in enumerate(header[:-1]):
        starts = [column for column, text in enumerate(texts) if text]
        for start, end in pairwise([*starts, len(texts)]):
            if end - start > 1 and all(header[row + 1][start:end]):
                spans[row, start] = 1, end - start
    return spans


def _section_rows(table: Table) -> frozenset[int]:
    """A row with only a label may be a record whose values are missing, so a section needs one more sign."""
    grid, spans = table.grid, table.spans
    lone = {row for row in section_rows_of(grid, table.header_rows) if not any(table.row(row)[1:])}
    lone = {row for row in lone if spans.get((row, 0), (1, 1))[0] == 1}
    is_marked = {row: (row, 0) in spans or grid[row][0].endswith(":") or not any(grid[row - 1]) for row in lone}
    if table.header_rows in lone and sum(row + 1 not in lone for row in lone) > 1:  # It starts with a section.
        return frozenset(lone)
    return frozenset(row for row in lone if is_marked[row])
