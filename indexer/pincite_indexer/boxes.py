"""Finds where on its page a stretch of text is drawn."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from operator import attrgetter

from pincite_indexer.types import Box, Line, Mark, Part


def locate(part: Part, cuts: list[int]) -> tuple[list[Box], list[Mark]]:
    """For the text from the first cut to the last: a box for each line, and a mark for each piece of a line."""
    if part.frame is None:
        return [], []
    start, end = cuts[0], cuts[-1]
    boxes, marks = [], []
    first_line = bisect_right(part.lines, start, key=attrgetter("end"))
    for line in part.lines[first_line : bisect_left(part.lines, end, key=attrgetter("start"))]:
        left, right = max(line.start, start), min(line.end, end)
        box = part.frame.shown(_box(line, left, right))
        boxes.append(box)
        inner = cuts[bisect_right(cuts, left) : bisect_left(cuts, right)]
        for a, b in pairwise([left, *inner, right]):
            marks.append((a - start, b - start, part.frame.shown(_box(line, a, b)) if inner else box))
    return boxes, marks


def _box(line: Line, start: int, end: int) -> Box:
    if (start, end) == (line.start, line.end):
        return line.box
    edges, at = [], line.start
    for x0, _, x1, _, text, *_ in line.words:
        if at < end and at + len(text) > start:
            # In Chinese a whole line is one "word", so take only the letters that were asked for.
            letter = (x1 - x0) / len(text)
            edges += [x0 + letter * max(start - at, 0), x0 + letter * min(end - at, len(text))]
        at += len(text) + 1
    left, top, right, bottom = line.box
    return min(edges, default=left), top, max(edges, default=right), bottom
