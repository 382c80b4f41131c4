"""A page before it is put in order."""

from dataclasses import dataclass
from typing import Self

from pincite_indexer.types import Frame, PageStatus, Word


@dataclass(slots=True)
class Strip:
    """Words that follow each other closely on one baseline: a line of a column, or of a table's cell."""

    words: list[Word]
    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float  # of its type; a bullet or a formula may make the strip itself taller

    @classmethod
    def of(cls, words: list[Word]) -> Self:
        first, middle, last = words[0], words[len(words) // 2], words[-1]
        if first[0] > last[0]:  # written from right to left
            first, last = last, first
        top, bottom = min(first[1], middle[1], last[1]), max(first[3], middle[3], last[3])
        return cls(words, " ".join([word[4] for word in words]), first[0], top, last[2], bottom, middle[3] - middle[1])

    def level_with(self, other: Self) -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > 0.5 * min(self.bottom - self.top, other.bottom - other.top)


@dataclass(frozen=True)
class PageLayout:
    page: int
    frame: Frame
    strips: list[Strip]  # in the order they were drawn
    outline: list[str]  # the titles that the file's own table of contents puts on this page
    status: PageStatus
    picture: bytes | None = None
