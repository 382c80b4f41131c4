"""Splits CSV and TSV into rows, and tells the quotes around a cell from quotes that are part of the text.

Many programs write cells with no quoting, so a quote may be an inch mark, a ditto mark or the start of a saying.
The `csv` module either obeys every quote that opens a cell, and then reads on through the rows below it, or obeys none.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 100_000, 200
_FEW_LINES = 5
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n|\Z)")
_EXCEL_HINT = re.compile(r"sep=(.)(?:\r\n?|\n)", re.IGNORECASE)  # Excel takes its delimiter from such a first line.


def split_rows(text: str) -> Iterator[list[str]]:
    """Yields each row's cells. `text` must keep its file's line endings, which show where Excel ended a row."""
    if hint := _EXCEL_HINT.match(text):
        delimiter, text = hint[1], text[hint.end() :]
    else:
        delimiter = max("\t;,|", key=lambda each: _evenness(text[:_SAMPLE_CHARACTERS], each))
    return _Table(text, delimiter).rows()


def _evenness(text: str, delimiter: str) -> tuple[int, int]:
    """Scores a delimiter by how many rows of equal width it gives, as the right one gives the most."""
    widths = Counter(map(len, islice(_Table(text, delimiter).rows(), _SAMPLE_ROWS)))
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


class _Table:
    def __init__(self, text: str, delimiter: str) -> None:
        self._text, self._delimiter = text, delimiter
        # A cell is quoted (RFC 4180) only if its closing quote ends it. Any other quote is text.
        mark = re.escape(delimiter)
        self._cell = re.compile(
            rf'(?: *"(?P<quoted>(?:[^"]++|"")*+)" *?|(?P<plain>[^{mark}\r\n]*))(?P<end>{mark}|\r\n?|\n|\Z)'
        )
        # The rows that fit on one line show what a row of this table looks like.
        rows = [cells for cells, lines in islice(self._records(), _SAMPLE_ROWS) if len(lines) == 1 and any(cells)]
        widths = Counter(map(len, rows))
        self._width = max(widths, key=lambda width: (widths[width], width), default=0)
        header = next((cells for cells in rows if len(cells) == self._width), [])
        self._spaced = any(cell.startswith(" ") for cell in header[1:])

    def rows(self) -> Iterator[list[str]]:
        start = 0
        while start < len(self._text):
            cells, lines = self._record(self._text, start)
            if len(lines) == 1:
                yield self._row(lines[0]) if len(cells) < self._width else cells
            elif self._are_rows(lines, self._width or len(cells)):
                lines.pop()  # The last line is read again, because it may open a cell that does have line breaks.
                yield from map(self._row, lines)
            else:
                yield cells
            start += sum(map(len, lines))

    def _records(self) -> Iterator[tuple[list[str], list[str]]]:
        start = 0
        while start < len(self._text):
            cells, lines = self._record(self._text, start)
            yield cells, lines
            start += sum(map(len, lines))

    def _record(self, text: str, start: int) -> tuple[list[str], list[str]]:
        """Returns the cells and the lines of the record at `start`, taking every pair of quotes as CSV quoting."""
        cells = []
        for cell in self._cell.finditer(text, start):
            cells.append(cell["plain"] if cell["quoted"] is None else cell["quoted"].replace('""', '"'))
            if cell["end"] != self._delimiter:
                break
        return cells, _LINE.findall(text, start, cell.end())[:-1]

    def _row(self, line: str) -> list[str]:
        """Splits one line into cells. Two ditto marks must not be taken for quotes around the cells between them."""
        plain = line.rstrip("\r\n").split(self._delimiter)
        if len(plain) == self._width and all(cell.strip() == '"' for cell in plain if '"' in cell):
            return plain
        return self._record(line, 0)[0]

    def _are_rows(self, lines: list[str], width: int) -> bool:
        """Tells whether the lines between two quotes are rows of the table, rather than the lines of one cell."""
        if [line.endswith("\r\n") for line in lines] == [False] * (len(lines) - 1) + [True]:
            return False  # Excel ends a row with CR LF, and a line inside a cell with LF alone.
        # A delimiter that is followed by a space is punctuation, unless the header is written in that way too.
        rows = [
            [cell for column, cell in enumerate(self._row(line)) if self._spaced or not column or cell[:1] != " "]
            for line in lines
            if line.strip()
        ]
        if width == 1:  # With one column, there are no delimiters to go by.
            return len(rows) > _FEW_LINES or rows[0] == ['"']
        if len(rows[0]) == len(rows[-1]) == width and all(len(cells) > 1 for cells in rows):
            return True
        # Some programs leave out the empty cells at the end of a row, so a row may be short.
        like_rows = sum(len(cells) > width / 2 and sum(map(bool, cells)) > 1 for cells in rows)
        return len(rows) > _FEW_LINES and like_rows > len(rows) / 2
