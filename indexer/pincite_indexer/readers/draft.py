"""Builds a part's text from paragraphs and headings."""

from collections.abc import Iterable
from typing import Any

from pincite_indexer.sentences import BETWEEN_CELLS
from pincite_indexer.types import Heading, Part


class Draft:
    def __init__(self) -> None:
        self._paragraphs: list[str] = []
        self._headings: list[Heading] = []
        self._length = 0

    def add(self, text: str, level: int | None = None) -> None:
        """Adds a paragraph, or a heading if `level` is given."""
        if text := text.strip():
            if level is not None:
                self._headings.append(Heading(self._length, self._length + len(text), level, " ".join(text.split())))
            self._paragraphs.append(text)
            self._length += len(text) + 2

    def __bool__(self) -> bool:
        return bool(self._paragraphs)

    def part(self, **details: Any) -> Part:
        return Part("\n\n".join(self._paragraphs), headings=self._headings, **details)


def row(cells: Iterable[str]) -> str:
    """Joins a table row's cells into one line, so that a value stays beside its label."""
    return BETWEEN_CELLS.join(" ".join(cell.split()) for cell in cells).rstrip(" |").lstrip()
