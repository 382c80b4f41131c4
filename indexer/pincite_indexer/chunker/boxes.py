"""Finds where on its page a stretch of text is drawn."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from operator import attrgetter
from unicodedata import bidirectional

from pincite_indexer.tables import Box
from pincite_indexer.types import GRID, GridBox, Line, Mark, Part

_WIDTHS = dict.fromkeys(" ijl.,:;'’|", 0.26) | dict.fromkeys("frtI()[]-/", 0.32) | dict.fromkeys("mwMW%—", 0.8)
_SLACK = 0.3  # A box that ends inside a mark is widened by this many ems, since its end is only an estimate.
_SHORT_WORD = 4


def locate(part: Part, cuts: list[int]) -> tuple[list[GridBox], list[Mark]]:
    """Returns a box for each line from the first cut to the last, and a mark for each piece that the cuts make."""
    if part.frame is None:
        return [], []
    start, end = cuts[0], cuts[-1]
    boxes, marks = [], []
    first_line = bisect_right(part.lines, start, key=attrgetter("end"))
    for line in part.lines[first_line : bisect_left(part.lines, end, key=attrgetter("start"))]:
        after = bisect_right(cuts, line.start)
        if after and cuts[after] >= line.end:  # No cut falls inside this line.
            boxes.append(part.frame.shown(line.box))
            marks.append((line.start - start, line.end - start, boxes[-1]))
            continue
        left, right = max(line.start, start), min(line.end, end)
        boxes.append(part.frame.shown(_box(line, left, right)))
        for a, b in pairwise([left, *(cut for cut in cuts if left < cut < right), right]):
            marks.append((a - start, b - start, part.frame.shown(_box(line, a, b))))
    return boxes, marks


def boxes_between(marks: list[Mark], text: str, start: int, end: int) -> list[list[float]]:
    """Returns the boxes around text[start:end] of a chunk. An end inside a mark is estimated from letters' widths."""
    boxes = []
    for first, last, (x0, y0, x1, y1) in marks:
        if first < end and start < last:
            whole = _width(text[first:last])
            before, after = (max(_width(part) - _SLACK, 0) / whole for part in (text[first:start], text[end:last]))
            if any(bidirectional(letter) in ("R", "AL") for letter in text[first : first + 3]):
                before, after = after, before
            if y1 - y0 > x1 - x0 and last - first > _SHORT_WORD:  # The line runs up or down a turned page.
                before = after = 0
            left, right = x0 + before * (x1 - x0), x1 - after * (x1 - x0)
            boxes.append([round(edge / GRID, 4) for edge in (left, y0, right, y1)])
    return boxes


def _width(text: str) -> float:
    """The width of a text in ems, in a typical proportional font."""
    return sum(
        _WIDTHS.get(letter) or (1 if letter >= "\u2e80" else 0.68 if letter.isupper() else 0.51) for letter in text
    )


def _box(line: Line, start: int, end: int) -> Box:
    if (start, end) == (line.start, line.end):
        return line.box
    left, top, right, bottom = line.box
    a, b = sorted((_x_at(line, start - line.start), _x_at(line, end - line.start)))
    return max(a, left), top, min(b, right), bottom


def _x_at(line: Line, offset: int) -> float:
    for word in line.words:
        if offset <= len(word[4]):
            break
        offset -= len(word[4]) + 1
    # In Chinese a whole line is one "word", so a cut may fall inside it.
    return word[0] + (word[2] - word[0]) * offset / len(word[4])
