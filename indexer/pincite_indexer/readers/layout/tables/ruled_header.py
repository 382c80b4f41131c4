"""Decides which rows of a table with borders are its header."""

from itertools import pairwise

from pincite_indexer.readers.layout.tables.grid import Placed

MAX_HEADER_ROWS = 5


def count_header_rows(rows: list[list[Placed]], first_column: int) -> int:
    """The header is the first row, unless that has figures, and the rows below it that go on naming the columns."""
    has_figures = any(_is_data(row) for row in rows)
    for number, row in enumerate(rows[: min(MAX_HEADER_ROWS, len(rows) - 1)]):
        if _is_data(row) and (number or row[0].columns.start == first_column):
            return number
        if not number:
            continue
        names = [cell for cell in row if cell.columns.start > first_column]
        above = [cell for earlier in rows[:number] for cell in earlier]
        is_beside = any(row[0].rows.start in cell.rows for cell in above)
        divides = any(sum(name.columns.start in cell.columns for name in row) > 1 for cell in rows[number - 1])
        is_unlabelled = len(names) == len(row)
        fills_gaps = len(names) > len(rows[number - 1]) or all(_has_year(name) for name in names)
        if not (names and (is_beside or divides or (has_figures and (is_unlabelled or fills_gaps)))):
            return number
    return min(MAX_HEADER_ROWS, len(rows) - 1)


def _is_data(row: list[Placed]) -> bool:
    values = sum(all(phrase.is_value for phrase in cell.phrases) for cell in row)
    return 4 * values >= len(row)


def _has_year(cell: Placed) -> bool:
    return any(phrase.has_year for phrase in cell.phrases)


def widen_names(header: list[list[Placed]], first_column: int) -> None:
    """Authors often type "Year ended June 30" in one cell, unmerged, and mean it for all of the years below it."""
    for row, below in pairwise(header):
        names = [cell for cell in row if cell.columns.start > first_column]
        years = [cell.columns for cell in below if cell.columns.start > first_column and _has_year(cell)]
        is_lone = len(names) == 1 and len(names[0].columns) == len(names[0].rows) == 1
        if is_lone and years and years[0].start <= names[0].columns.start < years[-1].stop:
            names[0].columns = range(years[0].start, years[-1].stop)
