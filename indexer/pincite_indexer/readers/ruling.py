"""Gets the straight lines that a PDF page draws, since they may be the borders of a table's cells."""

from collections.abc import Iterator
from typing import Any

import pymupdf

from pincite_indexer.readers.turning import turned
from pincite_indexer.tables import Box

MAX_THICKNESS = 3.5  # Many programs draw a line as a filled rectangle, which is at most this many points thick.


def ruling_lines(page: pymupdf.Page, turns: int) -> list[Box]:
    """Returns each level or upright line as a box of no thickness, after `turns` clockwise quarter turns."""
    rules = []
    for path in page.get_cdrawings():
        for x0, y0, x1, y1 in _segments(path):
            width, height = abs(x1 - x0), abs(y1 - y0)
            if height <= MAX_THICKNESS and width > height:
                rules.append((min(x0, x1), (y0 + y1) / 2, max(x0, x1), (y0 + y1) / 2))
            elif width <= MAX_THICKNESS and height > width:
                rules.append(((x0 + x1) / 2, min(y0, y1), (x0 + x1) / 2, max(y0, y1)))
    width, height = page.cropbox.width, page.cropbox.height
    return [turned(rule, width, height, turns) for rule in rules]


def _segments(path: dict[str, Any]) -> Iterator[Box]:
    left, top, right, bottom = path["rect"]
    if min(right - left, bottom - top) <= MAX_THICKNESS:
        yield left, top, right, bottom
        return
    is_stroked = "s" in path["type"]
    for kind, *shape in path["items"]:
        if kind == "l" and is_stroked:
            yield (*shape[0], *shape[1])
        elif kind in ("re", "qu"):
            left, top, right, bottom = shape[0] if kind == "re" else pymupdf.Quad(shape[0]).rect
            if is_stroked:
                yield from ((left, y, right, y) for y in (top, bottom))
                yield from ((x, top, x, bottom) for x in (left, right))
            else:
                yield left, top, right, bottom
