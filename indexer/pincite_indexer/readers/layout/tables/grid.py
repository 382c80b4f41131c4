"""Turns phrases that have been placed in rows and columns into a Table."""

from dataclasses import dataclass
from statistics import median

from pincite_indexer.readers.layout.tables.phrases import Phrase
from pincite_indexer.readers.layout.types import Strip
from pincite_indexer.tables import Box, Table, enclosing, section_rows_of


@dataclass(slots=True)
class Placed:
    """A cell's phrases, in reading order, and the rows and columns that the cell covers."""

    phrases: list[Phrase]
    rows: range
    columns: range

    @property
    def text(self) -> str:
        text = ""
        for phrase in self.phrases:
            is_broken_word = text[-1:] == "-" and text[-2:-1].isalpha()
            text += phrase.text if is_broken_word else f" {phrase.text}"
        return text.strip()


@dataclass(frozen=True)
class Grid:
    cells: list[Placed]
    header_end: int  # The rows with a lower number than this are the header.

    def strip(self) -> Strip:
        phrases = [phrase for cell in self.cells for phrase in cell.phrases]
        words = [word for phrase in phrases for word in phrase.words]
        size = median(phrase.size for phrase in phrases)
        return Strip(words, " ".join(word[4] for word in words), *_box(phrases), size, table=self._table())

    def _table(self) -> Table:
        """Rows and columns in which no cell begins, such as spacers, are left out."""
        cells = [cell for cell in self.cells if cell.text]
        rows = sorted({cell.rows.start for cell in cells})
        columns = sorted({cell.columns.start for cell in cells})
        grid = [[""] * len(columns) for _ in rows]
        spans, boxes = {}, {}
        for cell in cells:
            row, column = rows.index(cell.rows.start), columns.index(cell.columns.start)
            grid[row][column] = f"{grid[row][column]} {cell.text}".lstrip()
            boxes[row, column] = _box(cell.phrases)
            span = sum(each in cell.rows for each in rows), sum(each in cell.columns for each in columns)
            if span != (1, 1):
                spans[row, column] = span
        header_rows = sum(row < self.header_end for row in rows)
        return Table(grid, header_rows, spans, boxes, section_rows_of(grid, header_rows))


def _box(phrases: list[Phrase]) -> Box:
    return enclosing((each.left, each.top, each.right, each.bottom) for each in phrases)
