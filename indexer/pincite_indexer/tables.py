"""A table as a grid of cells. Every reader fills this one model, and the chunker cuts it between rows."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import NamedTuple

from pincite_indexer.sentences import BETWEEN_CELLS

Box = tuple[float, float, float, float]  # The edges are left, top, right and bottom.
Position = tuple[int, int]  # A cell's row and column, counted from 0.


class Cell(NamedTuple):
    row: int
    column: int
    rows: int  # A merged cell spans more than one row or column.
    columns: int
    text: str
    box: Box | None


@dataclass(frozen=True)
class Table:
    grid: list[list[str]]  # A merged cell's text stands at its top left position, and the rest of it is "".
    header_rows: int = 1  # It is 0 if the first row is already data.
    spans: Mapping[Position, tuple[int, int]] = field(default_factory=dict)  # The rows and columns of merged cells.
    boxes: Mapping[Position, Box] = field(default_factory=dict)  # They are in the frame of the table's part.
    section_rows: frozenset[int] = frozenset()  # Such a row, like "Current assets", names the rows below it.
    caption: str = ""  # The caption or lead-in says what the table is about, and often gives its units.
    carried_header: tuple[str, ...] = ()  # A table that goes on from the page before has that page's column names.
    first_line: int | None = None  # The number that the file gives to row 0, if its rows or lines are numbered.

    @cached_property
    def width(self) -> int:
        return max(map(len, self.grid), default=0)

    def cells(self) -> Iterator[Cell]:
        """Yields the cells that have text, row by row."""
        for row, texts in enumerate(self.grid):
            for column, text in enumerate(texts):
                if text:
                    yield Cell(row, column, *self.spans.get((row, column), (1, 1)), text, self.boxes.get((row, column)))

    def column_names(self) -> tuple[str, ...]:
        """Each column's header cells, from the top down, such as "Sales 2019"."""
        if not self.header_rows:
            return self.carried_header
        names = []
        for column in range(self.width):
            origins = dict.fromkeys(self._origins.get((row, column), (row, column)) for row in range(self.header_rows))
            names.append(" ".join(filter(None, map(self._text_at, origins))))
        return tuple(names)

    def row(self, number: int) -> list[str]:
        """A row's cells. A cell that is merged downwards applies to each of its rows, so each repeats it."""
        if not self.spans:
            return self.grid[number]
        origins = (self._origins.get((number, column), (number, column)) for column in range(self.width))
        return [self._text_at(origin) if origin[1] == column else "" for column, origin in enumerate(origins)]

    @cached_property
    def lines(self) -> list[str]:
        return [line_of(self.row(number)) for number in range(len(self.grid))]

    @cached_property
    def _origins(self) -> dict[Position, Position]:
        """For each position that a merged cell covers, where that cell's text is."""
        return {
            position: (row, column)
            for (row, column), (rows, columns) in self.spans.items()
            for position in product(
                range(row, min(row + rows, len(self.grid))), range(column, min(column + columns, self.width))
            )
        }

    def _text_at(self, position: Position) -> str:
        texts = self.grid[position[0]]
        return texts[position[1]] if position[1] < len(texts) else ""


def enclosing(boxes: Iterable[Box]) -> Box:
    """The smallest box that holds all of these."""
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)


def line_of(cells: Iterable[str]) -> str:
    """Joins a row's cells into one line, so that a value stays beside its label."""
    return BETWEEN_CELLS.join(" ".join(cell.split()) for cell in cells).rstrip(" |").lstrip()


def section_rows_of(grid: list[list[str]], header_rows: int) -> frozenset[int]:
    """Finds the rows that have only a label, in a table whose rows otherwise have values too."""
    body = range(header_rows, len(grid) - 1)
    lone = frozenset(number for number in body if grid[number] and grid[number][0] and not any(grid[number][1:]))
    return lone if 2 * len(lone) <= len(body) + 1 else frozenset()
