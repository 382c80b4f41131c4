"""Builds a part from its blocks, in reading order."""

from typing import Any

from pincite_indexer.readers.figures import stored_figure
from pincite_indexer.tables import Table
from pincite_indexer.types import BlockKind, Figure, Heading, Part, Span


class Draft:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self._headings: list[Heading] = []
        self._spans: list[Span] = []
        self._figures: list[Figure] = []
        self._length = 0

    def add(self, text: str, level: int | None = None, kind: BlockKind = "paragraph") -> None:
        """Adds a block of that kind, or a heading if `level` is given."""
        if text := text.strip():
            # A heading with nothing under it, such as a bold last line, is only text of the section that it ends.
            if level is not None and any(h.end + 2 == self._length and h.level > level for h in self._headings[-1:]):
                self._headings.pop()
            start, end = self._append(text)
            if level is not None:
                self._headings.append(Heading(start, end, level, " ".join(text.split())))
            elif kind != "paragraph":
                self._spans.append(Span(start, end, kind))

    def add_table(self, table: Table) -> None:
        if not (self._texts and table.caption in " ".join(self._texts[-1].split())):
            self.add(table.caption)
        if any(table.lines):
            self._spans.append(Span(*self._append("\n".join(table.lines)), "table", table))

    def add_picture(self, data: bytes, description: str = "") -> None:
        self._figures += stored_figure(data, self._length, description)

    def __bool__(self) -> bool:
        return bool(self._texts or self._figures)

    def part(self, **details: Any) -> Part:
        text = "\n\n".join(self._texts)
        return Part(text, headings=self._headings, spans=self._spans, figures=self._figures, **details)

    def _append(self, text: str) -> tuple[int, int]:
        start = self._length
        self._texts.append(text)
        self._length += len(text) + 2
        return start, start + len(text)
