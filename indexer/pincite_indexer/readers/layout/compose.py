"""Joins a page's strips into text, and remembers where each line went."""

import re
from collections.abc import Iterator
from itertools import pairwise

from pincite_indexer.readers.layout.kinds import MAX_HEADING_CHARACTERS, Body, classified, is_full, level_of
from pincite_indexer.readers.layout.margins import running_text
from pincite_indexer.readers.layout.order import Block, Row, rows_in_order
from pincite_indexer.readers.layout.tables import with_tables
from pincite_indexer.readers.layout.types import PageLayout, Strip
from pincite_indexer.sentences import HAN_AND_KANA
from pincite_indexer.tables import Table
from pincite_indexer.types import BlockKind, Heading, Line, Part, Span

_LEADER = re.compile(r"[.·…_] ?(?:[.·…_] ?){4,}")  # Leader dots join a contents entry to its page number.
_HYPHENS = "-\u2010\u00ad"
_UNSPACED = re.compile(rf"[{HAN_AND_KANA}\u3000-\u303f\uff00-\uffef]{{2}}")  # The last two ranges are CJK punctuation.


def compose(layouts: list[PageLayout]) -> Iterator[Part]:
    """Yields a part for each page. The pages must be neighbours, so that their running headers can be found."""
    # Font sizes are in pixels on a scan and in points in a text layer, so the two kinds of page are measured apart.
    kinds = {
        state: [layout for layout in layouts if layout.status.state == state]
        for state in {layout.status.state for layout in layouts}
    }
    bodies = {state: Body.of(kind) for state, kind in kinds.items()}
    runnings = {state: running_text(kind, bodies[state].size) for state, kind in kinds.items()}
    prose = "\n".join(strip.text for layout in layouts for strip in layout.strips).lower()
    for layout in layouts:
        body, (running, labels) = bodies[layout.status.state], runnings[layout.status.state]
        page = _Page(prose, body)
        rows = rows_in_order(with_tables([strip for strip in layout.strips if id(strip) not in running], layout))
        for row, below in pairwise([*rows, []]):
            if text := _without_tables(row):
                for kind, piece in classified(text, _without_tables(below), layout, body):
                    page.add(piece, kind)
            for table in filter(None, (block.strips[0].table for block in row)):
                page.add_table(table)
        for note in layout.notes:
            page.add_note(note)
        label = layout.label or labels.get(layout.page)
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
            margins=" ".join([layout.margins, *(s.text for s in layout.strips if id(s) in running)]).strip(),
            spans=page.spans,
            page_label=None if label == str(layout.page) else label,
            figures=layout.figures,
        )


def _without_tables(row: Row) -> Row:
    return [block for block in row if not block.strips[0].table]


def _without_leader(strip: Strip) -> Strip:
    if not _LEADER.search(strip.text):
        return strip
    words = [(*word[:4], _LEADER.sub("…", word[4]).rstrip(".·…_")) for word in strip.words if word[4] != "."]
    return Strip.of([word for word in words if word[4]] or [(strip.left, strip.top, strip.right, strip.bottom, "…")])


class _Page:
    """Builds a page's text row by row, and records where each line and heading lies in it."""

    def __init__(self, prose: str, body: Body) -> None:
        self.pieces: list[str] = []
        self.lines: list[Line] = []
        self.headings: list[Heading] = []
        self.spans: list[Span] = []
        self._prose, self._body = prose, body
        self._length = 0
        self._last: Strip | None = None
        self._kind: BlockKind = "paragraph"

    def add(self, row: Row, kind: BlockKind) -> None:
        first_line, first_piece = len(self.lines), len(self.pieces)
        for number, block in enumerate(row):
            for place, strip in enumerate(map(_without_leader, block.strips)):
                if not place:
                    self._append(strip, " " if number else self._row_break(strip, block))
                else:
                    self._append(strip, "\n" if kind == "code" else self._line_break(strip, block))
        start = self.lines[first_line].start
        if kind == "heading":
            title = " ".join("".join(self.pieces[first_piece:]).split())
            self._add_heading(Heading(start, self._length, level_of(row, self._body), title))
        elif kind != "paragraph":
            # A listing's blank lines and indents break it into rows, but it is one block.
            if kind == self._kind == "code":
                start = self.spans.pop().start
            self.spans.append(Span(start, self._length, kind))
        self._kind = kind

    def add_note(self, note: Strip) -> None:
        # A text box is drawn on the page, and a highlight may repeat the words under it, so both are there already.
        if note.text not in " ".join("".join(self.pieces).split()):
            self._append(note, "\n\n" * bool(self._length))
            self.spans.append(Span(self.lines[-1].start, self._length, "note"))

    def add_table(self, table: Table) -> None:
        separator, text = "\n\n" * bool(self._length), "\n".join(table.lines)
        start = self._length + len(separator)
        self._length = start + len(text)
        self.pieces += separator, text
        self.spans.append(Span(start, self._length, "table", table))
        self._last, self._kind = None, "table"

    def _add_heading(self, heading: Heading) -> None:
        """Lines in the same type, one right below the other, are one heading."""
        for above in self.headings[-1:]:
            title = f"{above.title} {heading.title}"
            if (above.end + 1, above.level) == (heading.start, heading.level) and len(title) <= MAX_HEADING_CHARACTERS:
                heading = heading._replace(start=self.headings.pop().start, title=title)
        self.headings.append(heading)

    def _row_break(self, strip: Strip, block: Block) -> str:
        last = self._last
        if last is None:
            return "\n\n" * bool(self._length)
        if strip.text[0].islower() and last.text[-1] in _HYPHENS and self._kind not in ("code", "heading"):
            return self._line_break(strip, block)  # A hyphenated word continues in the next column.
        # A power or an index pushes two lines apart, but a small letter shows that the sentence goes on.
        spacing = 2.2 if strip.text[0].islower() and last.text[-1].isalnum() and self._kind == "paragraph" else 1.8
        return "\n" if 0 < strip.top - last.top < spacing * last.size else "\n\n"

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
                if self.spans and self.spans[-1].end > self._length:
                    self.spans[-1] = self.spans[-1]._replace(end=self._length)
            return ""
        if _UNSPACED.match(last.text[-1] + strip.text[0]):
            return "" if block.right - last.right < 2 * last.size else "\n"
        return " " if is_full(last, strip, block) else "\n"

    def _append(self, strip: Strip, separator: str) -> None:
        start = self._length + len(separator)
        self._length = start + len(strip.text)
        self.pieces += separator, strip.text
        self.lines.append(Line(start, self._length, (strip.left, strip.top, strip.right, strip.bottom), strip.words))
        self._last = strip
