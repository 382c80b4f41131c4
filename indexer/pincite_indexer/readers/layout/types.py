"""These types describe a page before its text is put in reading order."""

from dataclasses import dataclass
from typing import Self

from pincite_indexer.tables import Table
from pincite_indexer.types import Frame, PageStatus, Word


@dataclass(slots=True)
class Strip:
    """A strip is a run of words on one baseline, such as one line of a column or of a table's cell."""

    words: list[Word]
    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float  # This is the font size. A bullet or a formula may make the strip itself taller.
    table: Table | None = None  # A whole table takes part in the reading order as one strip.

    @classmethod
    def of(cls, words: list[Word]) -> Self:
        first, middle, last = words[0], words[len(words) // 2], words[-1]
        if first[0] > last[0]:  # The text is written from right to left.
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
    strips: list[Strip]  # The strips are in the order that the file draws them.
    outline: list[str]  # The file's own table of contents lists these titles for this page.
    status: PageStatus
    picture: bytes | None = None
