"""Finds a table's columns from the gutters of white space that run between its phrases."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median
from typing import Self

from pincite_indexer.readers.layout.tables.phrases import Line, Phrase, is_figure

WIDE_SPACE = 0.34  # A gap of this many font sizes is wider than the space between two words.


@dataclass(slots=True)
class Column:
    left: float
    right: float
    phrases: list[Phrase]
    lines: set[int]

    @property
    def is_aligned(self) -> bool:
        """Whether most phrases share their left edge, right edge or middle, as the words of prose do not."""
        edges = zip(*((phrase.left, phrase.middle, phrase.right) for phrase in self.phrases), strict=True)
        tolerance = 0.3 * self.phrases[0].size
        offsets = ([abs(x - usual) for x in xs] for xs in edges for usual in [median(xs)])
        return any(sum(offset < tolerance for offset in each) > 0.7 * len(each) for each in offsets)


@dataclass(slots=True)
class Columns:
    each: list[Column] = field(default_factory=list)  # They run from left to right, and do not overlap.

    @classmethod
    def of(cls, lines: list[Line]) -> Self:
        """The fullest lines go first, so that a merged cell does not join the columns that it covers."""
        columns = cls()
        for line in sorted(lines, key=lambda line: -len(line.phrases)):
            columns.add(line)
        for before, column in reversed(list(pairwise(columns.each))):
            if _are_one(before, column):
                before.right = column.right
                before.phrases += column.phrases
                before.lines |= column.lines
                columns.each.remove(column)
        return columns

    def add(self, line: Line) -> None:
        for phrase in line.phrases:
            under = self.under(phrase.left, phrase.right)
            if not under:
                self.each.insert(under.start, Column(phrase.left, phrase.right, [phrase], {id(line)}))
            elif len(under) == 1:
                column = self.each[under.start]
                column.left, column.right = min(column.left, phrase.left), max(column.right, phrase.right)
                column.phrases.append(phrase)
                column.lines.add(id(line))

    def under(self, left: float, right: float) -> range:
        """The columns that overlap a stretch. In a gutter the range is empty, and starts at the next column."""
        return range(sum(each.right <= left for each in self.each), sum(each.left < right for each in self.each))

    def place(self, phrase: Phrase) -> range:
        """The columns that a phrase overlaps, or else the nearest one."""
        if under := self.under(phrase.left, phrase.right):
            return under
        gaps = [max(each.left - phrase.right, phrase.left - each.right) for each in self.each]
        nearest = gaps.index(min(gaps))
        return range(nearest, nearest + 1)

    def split(self, line: Line) -> Iterator[Phrase]:
        """Yields a line's phrases, cut apart where neighbouring cells are so close that they were taken for one."""
        for phrase in line.phrases:
            start = 0
            if len(self.place(phrase)) > 1:
                for index, (before, word) in enumerate(pairwise(phrase.words), 1):
                    is_apart = word[0] - before[2] > WIDE_SPACE * line.size or (
                        is_figure(before[4]) and is_figure(word[4]) and before[4][-1] != ","
                    )
                    ends, begins = self.under(phrase.words[start][0], before[2]), self.under(word[0], phrase.right)
                    if is_apart and ends and begins and ends.stop <= begins.start:
                        yield Phrase.of(phrase.words[start:index], line.size)
                        start = index
            yield Phrase.of(phrase.words[start:], line.size) if start else phrase


def _are_one(before: Column, after: Column) -> bool:
    """Centred dashes and indented labels stand beside the rest of their column, but never on a line with it."""
    if before.lines & after.lines:
        return False
    gap = (after.left - before.right) / after.phrases[0].size
    has_only_signs = any(all(len(each.text) == 1 for each in column.phrases) for column in (before, after))
    has_values = any(each.is_value for each in before.phrases + after.phrases)
    return gap < 0.7 or (has_only_signs and gap < 3) or not has_values
