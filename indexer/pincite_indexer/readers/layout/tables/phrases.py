"""Groups a page's words into lines, and each line into phrases, which are the pieces that cells are made of."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

from pincite_indexer.readers.layout.types import BoxedText, Strip
from pincite_indexer.tables import enclosing
from pincite_indexer.types import Word

# These gaps are measured in font sizes. A space is about 0.25 wide, or 0.6 on a typewriter.
CELL_GAP = 0.75
FIGURE_GAP = 0.42
_DASHES = "-\u2010-\u2015\u2212"
_FIGURE = re.compile(
    rf"[{_DASHES}+±<>~($€£¥ ]*[.,]?\d[\d.,' ]*(?:[%)*x€ ]|pts?|bps|[kKmMB]n?)*(?:\(\w\))?"
    rf"|[$€£¥ ]*[{_DASHES}†‡#*]{{1,3}} ?%?|(?i:n/?[am]|none|nil)"
)
_YEAR = re.compile(rf"(?:19|20)\d\d(?:[{_DASHES}/]\d{{2,4}})?\*? ?(?:\(\w\))?")
_LEADER = re.compile(r"[.·…_]{4,}|^[.·…]+$|^[-=]{5,}$")
_PREFIXES = frozenset(["$", "€", "£", "¥", "(", "$(", "US$"])
_SUFFIX = re.compile(r"[)%]{1,3}|pts?|bps")
_NOTE_MARK = re.compile(r"\(\w\)|\*+")


@dataclass(slots=True)
class Phrase(BoxedText):
    is_value: bool  # It is a figure, or a sign that stands for a missing one. A year is more often a column's name.

    @classmethod
    def of(cls, words: list[Word], size: float) -> Self:
        """Leader dots stay among the phrase's words, but are no part of its text or its box."""
        texts = [_LEADER.sub("", word[4]) for word in words]
        shown = [word for word, text in zip(words, texts, strict=True) if text] or words
        text = " ".join(filter(None, texts)).replace(" )", ")").replace("( ", "(")
        return cls(words, text, *enclosing(word[:4] for word in shown), size, _is_value(text))

    @property
    def middle(self) -> float:
        return (self.left + self.right) / 2

    @property
    def is_year(self) -> bool:
        return bool(_YEAR.fullmatch(self.text))

    @property
    def has_year(self) -> bool:
        return bool(_YEAR.search(self.text))


@dataclass(slots=True)
class Line:
    phrases: list[Phrase]  # They run from left to right.
    top: float
    bottom: float
    size: float

    @property
    def words(self) -> list[Word]:
        return [word for phrase in self.phrases for word in phrase.words]


def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text))


def _is_value(text: str) -> bool:
    return is_figure(text) and not _YEAR.fullmatch(text) and text[-1] not in ",."


def lines_of(strips: Iterable[Strip]) -> list[Line]:
    levels: list[list[Strip]] = []
    for strip in sorted(strips, key=lambda strip: strip.top + strip.bottom):
        if levels and levels[-1][0].level_with(strip) and levels[-1][-1].level_with(strip):
            levels[-1].append(strip)
        else:
            levels.append([strip])
    lines = []
    for level in levels:
        main = max(level, key=lambda strip: len(strip.text))
        size = max(main.size, 1)
        words = [word for strip in sorted(level, key=lambda strip: strip.left) for word in strip.words]
        lines.append(Line([Phrase.of(run, size) for run in _runs(words, size)], main.top, main.bottom, size))
    return lines


def _runs(words: list[Word], size: float) -> Iterator[list[Word]]:
    run = words[:1]
    for word in words[1:]:
        if _is_apart(run[-1], word, size):
            yield run
            run = []
        run.append(word)
    yield run


def _is_apart(before: Word, word: Word, size: float) -> bool:
    gap = max(word[0] - before[2], before[0] - word[2]) / size
    if before[4] in _PREFIXES and is_figure(word[4]):
        return False  # Accountants set the currency sign at the far left of its cell.
    if gap <= FIGURE_GAP:
        is_next_figure = word[4] in _PREFIXES and _is_value(before[4])
        return is_next_figure or (before[4].endswith("..") and not _LEADER.search(word[4]))
    if _LEADER.fullmatch(word[4]) or (gap < 2 and _SUFFIX.fullmatch(word[4]) and is_figure(before[4])):
        return False
    if gap < 1 and _NOTE_MARK.fullmatch(word[4]):
        return False
    is_figure_next = word[4] in _PREFIXES or is_figure(word[4])
    return gap > CELL_GAP or (is_figure_next and (is_figure(before[4]) or before[4].endswith("..")))
