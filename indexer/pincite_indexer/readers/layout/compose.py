"""Joins a page's strips into text, and remembers where each line went."""

import re
from collections import Counter
from collections.abc import Iterator

from pincite_indexer.readers.layout.margins import running_strips
from pincite_indexer.readers.layout.order import Block, Row, rows_in_order
from pincite_indexer.readers.layout.tables import with_tables
from pincite_indexer.readers.layout.types import PageLayout, Strip
from pincite_indexer.sentences import HAN_AND_KANA
from pincite_indexer.tables import Table
from pincite_indexer.types import Heading, Line, Part, Span

HEADING_SIZE = 1.12  # A heading's font is at least this many times the size of the body's.
MAX_HEADING_CHARACTERS = 160
_LEADER = re.compile(r"(?:[.·…_] ?){5,}")  # Leader dots join a contents entry to its page number.
_HYPHENS = "-\u2010\u00ad"
_UNSPACED = re.compile(rf"[{HAN_AND_KANA}\u3000-\u303f\uff00-\uffef]{{2}}")  # The last two ranges are CJK punctuation.


def compose(layouts: list[PageLayout]) -> Iterator[Part]:
    """Yields a part for each page. The pages must be neighbours, so that their running headers can be found."""
    # Font sizes are in pixels on a scan and in points in a text layer, so the two kinds of page are measured apart.
    kinds = {
        state: [layout for layout in layouts if layout.status.state == state]
        for state in {layout.status.state for layout in layouts}
    }
    body_sizes = {state: _body_size(kind) for state, kind in kinds.items()}
    running = {strip for state, kind in kinds.items() for strip in running_strips(kind, body_sizes[state])}
    prose = "\n".join(strip.text for layout in layouts for strip in layout.strips).lower()
    for layout in layouts:
        page = _Page(prose)
        for row in rows_in_order(with_tables([strip for strip in layout.strips if id(strip) not in running], layout)):
            if text := [block for block in row if not block.strips[0].table]:
                page.add(text, _is_heading(text, body_sizes[layout.status.state], layout.outline))
            for table in filter(None, (block.strips[0].table for block in row)):
                page.add_table(table)
        place = f"page {layout.page}" if layout.page else "picture"
        yield Part(
            "".join(page.pieces),
            layout.page,
            layout.status,
            page.headings,
            page.lines,
            layout.frame,
            layout.picture,
            place,
            margins=" ".join(strip.text for strip in layout.strips if id(strip) in running),
            spans=page.spans,
        )


def _body_size(layouts: list[PageLayout]) -> float:
    sizes: Counter[float] = Counter()
    for layout in layouts:
        for strip in layout.strips:
            sizes[round(strip.size, 1)] += len(strip.text)
    return max(sizes, key=sizes.__getitem__, default=0)


def _without_leader(strip: Strip) -> Strip:
    if not _LEADER.search(strip.text):
        return strip
    words = [(*word[:4], _LEADER.sub("…", word[4]).rstrip(".·…_")) for word in strip.words]
    return Strip.of([word for word in words if word[4]] or [(strip.left, strip.top, strip.right, strip.bottom, "…")])


def _is_heading(row: Row, body_size: float, outline: list[str]) -> bool:
    strips = [strip for block in row for strip in block.strips]
    if len(strips) > 3 or len(row) > 2:
        return False
    text = " ".join(strip.text for strip in strips)
    if len(text) > MAX_HEADING_CHARACTERS or not (letters := _letters(text)):
        return False
    large = min(strip.size for strip in strips) > HEADING_SIZE * body_size and len(letters) > 1
    return large or any(letters == _letters(title) for title in outline)


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).lower()


class _Page:
    """Builds a page's text row by row, and records where each line and heading lies in it."""

    def __init__(self, prose: str) -> None:
        self.pieces: list[str] = []
        self.lines: list[Line] = []
        self.headings: list[Heading] = []
        self.spans: list[Span] = []
        self._prose = prose
        self._length = 0
        self._last: Strip | None = None

    def add(self, row: Row, heading: bool) -> None:
        first_line, first_piece = len(self.lines), len(self.pieces)
        for number, block in enumerate(row):
            for place, strip in enumerate(map(_without_leader, block.strips)):
                if place:
                    self._append(strip, self._line_break(strip, block))
                else:
                    self._append(strip, " " if number else self._row_break(strip, block))
        if heading:
            title = " ".join("".join(self.pieces[first_piece:]).split())
            level = -round(row[-1].strips[0].size)
            self.headings.append(Heading(self.lines[first_line].start, self._length, level, title))

    def add_table(self, table: Table) -> None:
        separator, text = "\n\n" * bool(self._length), "\n".join(table.lines)
        start = self._length + len(separator)
        self._length = start + len(text)
        self.pieces += separator, text
        self.spans.append(Span(start, self._length, "table", table))
        self._last = None

    def _row_break(self, strip: Strip, block: Block) -> str:
        last = self._last
        if last is None:
            return "\n\n" * bool(self._length)
        if strip.text[0].islower() and last.text[-1] in _HYPHENS:
            return self._line_break(strip, block)  # A hyphenated word continues in the next column.
        return "\n" if 0 < strip.top - last.top < 1.8 * last.size else "\n\n"

    def _line_break(self, strip: Strip, block: Block) -> str:
        """Chooses what joins two lines: nothing in a hyphenated word, a space in wrapped prose, else a newline."""
        last = self._last
        assert last is not None
        if len(last.text) > 1 and last.text[-1] in _HYPHENS and last.text[-2].isalnum():
            head, tail = last.words[-1][4], strip.words[0][4]
            # "well-known" keeps its hyphen if it is spelled so elsewhere, or is plainly a compound.
            compound = (
                "-" in head[:-1]
                or head.lower() in ("well-", "self-", "non-")
                or (head + tail).lower().strip(".,;:()") in self._prose
            )
            if head[-1] == "\u00ad" or (tail[0].islower() and head[-2:-1].isalpha() and not compound):
                self.pieces[-1] = self.pieces[-1][:-1]
                self._length -= 1
                self.lines[-1] = self.lines[-1]._replace(end=self._length)
            return ""
        next_word = strip.words[0]
        room = block.right - last.right
        if _UNSPACED.match(last.text[-1] + strip.text[0]):
            return "" if room < 2 * last.size else "\n"
        return " " if room < next_word[2] - next_word[0] + last.size and len(last.words) > 2 else "\n"

    def _append(self, strip: Strip, separator: str) -> None:
        start = self._length + len(separator)
        self._length = start + len(strip.text)
        self.pieces += separator, strip.text
        self.lines.append(Line(start, self._length, (strip.left, strip.top, strip.right, strip.bottom), strip.words))
        self._last = strip
