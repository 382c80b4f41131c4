"""These types describe a page before its text is put in reading order."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from pincite_indexer.tables import Box, Table
from pincite_indexer.types import Figure, Frame, PageStatus, Word

RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")  # These are Hebrew, Arabic and their kin.


@dataclass(slots=True)
class BoxedText:
    """Words that are read together, and the box around them."""

    words: list[Word]
    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float  # This is the font size. A bullet or a formula may make the box itself taller.


@dataclass(slots=True)
class Strip(BoxedText):
    """A strip is a run of words on one baseline, such as one line of a column or of a table's cell."""

    table: Table | None = None  # A whole table takes part in the reading order as one strip.

    @classmethod
    def of(cls, words: list[Word]) -> Self:
        first, middle, last = words[0], words[len(words) // 2], words[-1]
        if first[0] > last[0]:  # The text is written from right to left, but may start or end with a Latin phrase.
            first, last = min(words), max(words)
        top, bottom = middle[1], middle[3]
        if not (first[1] == top == last[1] and first[3] == bottom == last[3]):
            top, bottom = min(first[1], top, last[1]), max(first[3], bottom, last[3])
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
    # Fonts are recorded by word, because strips are joined and split on their way into the text.
    bold: set[Word] = field(default_factory=set)  # These are the words of the lines that are wholly bold.
    monospaced: set[Word] = field(default_factory=set)
    margins: str = ""  # This text describes the document and is no part of the page's: a watermark, or the title.
    notes: list[Strip] = field(default_factory=list)  # Each strip is the text of one annotation.
    label: str | None = None  # The file itself gives the page this number.
    figures: list[Figure] = field(default_factory=list)
    rules: Callable[[], list[Box]] = list  # It fetches the page's ruling lines, which is slow.
