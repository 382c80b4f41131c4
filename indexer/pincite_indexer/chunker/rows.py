"""Cuts a table between rows. Each chunk repeats the caption, the column names and the section, to make sense alone."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate

from pincite_gateway.ruler import Ruler
from pincite_indexer.chunker.packing import Piece, pack
from pincite_indexer.tables import Box, Table, enclosing, line_of
from pincite_indexer.types import Chunk, Frame, GridBox, Mark

_TOTAL = re.compile(r"(?i)(total|summe|gesamt)\b")


def table_chunks(
    table: Table, lead_in: Chunk | None, frame: Frame | None, ruler: Ruler, room: int
) -> Iterator[tuple[range, Chunk]]:
    """Yields each chunk with the rows that it holds. The first has `lead_in`, if given, in place of the caption."""
    top = table.header_rows if any(table.lines[table.header_rows :]) else 0  # A header alone is read as a row.
    names = line_of(table.column_names()) if top or not table.header_rows else ""
    header = _shortened(names, ruler, 2 * room // 5)
    first_row = top if header == names else 0  # A header that is too long to repeat is given once in full.
    caption = _shortened(table.caption, ruler, room // 5)
    sections = {row: _shortened(table.lines[row], ruler, room // 12) for row in sorted(table.section_rows)}
    # A section ends where the next one starts, or after its total.
    totals = (row + 1 for row, line in enumerate(table.lines if sections else ()) if _TOTAL.match(line))
    edges = sorted({*sections, *totals})
    above = max(ruler.count(caption), ruler.count(lead_in.text or "") if lead_in else 0) + ruler.count(header)
    free = room - above - max(map(ruler.count, sections.values()), default=0)

    text = "\n".join(table.lines)
    starts = [0, *accumulate(len(line) + 1 for line in table.lines)]
    pieces = [
        Piece(*piece)
        for row in range(first_row, len(table.lines))
        if table.lines[row]
        for piece in ruler.cut(table.lines[row], free, starts[row])
    ]
    before_a_section = {starts[row] - 1 for row in sections}
    for group in pack(pieces, free, lambda piece: piece.end in before_a_section):
        start, end = group[0].start, group[-1].end
        rows = range(bisect_right(starts, start) - 1, bisect_left(starts, end))
        chunk = _Lines(table, frame, lead_in)
        chunk.add("" if lead_in else caption)
        chunk.add(header if rows[0] >= top else "", range(top))
        if (earlier := bisect_right(edges, rows[0])) and (edge := edges[earlier - 1]) in sections and edge != rows[0]:
            chunk.add(sections[edge], [edge])
        for row in rows:
            chunk.add(text[max(starts[row], start) : min(starts[row + 1] - 1, end)].strip(), [row], even_if_empty=True)
        yield rows, Chunk("\n".join(chunk.texts), boxes=chunk.boxes, marks=chunk.marks, kind="table")
        lead_in = None


def _shortened(text: str, ruler: Ruler, room: int) -> str:
    while ruler.count(text) > max(room, 1):
        text = text[: int(0.9 * len(text))].rpartition(" ")[0].rstrip(" |") or text[: int(0.9 * len(text))]
    return text


class _Lines:
    """Collects a chunk's lines, with a box for each row and a mark for each cell."""

    def __init__(self, table: Table, frame: Frame | None, lead_in: Chunk | None) -> None:
        self._table, self._frame = table, frame
        self.texts: list[str] = [lead_in.text or ""] if lead_in else []
        self.boxes: list[GridBox] = list(lead_in.boxes) if lead_in else []
        self.marks: list[Mark] = list(lead_in.marks) if lead_in else []

    def add(self, line: str, rows: Iterable[int] = (), *, even_if_empty: bool = False) -> None:
        """An empty row of a sheet stays, so that a line's position tells its row's number."""
        if self._frame and line:
            for row in rows:
                self._locate(line, row, self._frame)
        if line or (even_if_empty and self._table.first_line is not None):
            self.texts.append(line)

    def _locate(self, line: str, row: int, frame: Frame) -> None:
        offset, at, found = sum(len(text) + 1 for text in self.texts), 0, list[Box]()
        for column, text in enumerate(self._table.grid[row]):
            if text and (box := self._table.boxes.get((row, column))):
                found.append(box)
                if (start := line.find(words := " ".join(text.split()), at)) >= 0:
                    at = start + len(words)
                    self.marks.append((offset + start, offset + at, frame.shown(box)))
        if found:
            self.boxes.append(frame.shown(enclosing(found)))
