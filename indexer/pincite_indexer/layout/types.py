"""A page before it is put in order."""

from dataclasses import dataclass
from typing import Self

from pincite_indexer.types import Frame, Word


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
        lefts, tops, rights, bottoms, texts, *_ = zip(*words, strict=True)
        longest = words[texts.index(max(texts, key=len))]
        return cls(
            words, " ".join(texts), min(lefts), min(tops), max(rights), max(bottoms), longest[3] - longest[1]
        )

    def level_with(self, other: Self) -> bool:
        shared = min(self.bottom, other.bottom) - max(self.top, other.top)
        return shared > 0.5 * min(self.bottom - self.top, other.bottom - other.top)


@dataclass(frozen=True)
class Sheet:
    page: int
    frame: Frame
    strips: list[Strip]  # in the order they were drawn
    outline: list[str]  # the titles that the file's own table of contents puts on this page
    blank: bool = False
