"""Running headers and footers: what repeats at the edge of page after page, and says nothing about any."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pincite_indexer.readers.layout.types import PageLayout, Strip

MARGIN = 0.12  # of the page's height
MAX_OFFSET = 50  # between a printed page number and the page's place in its file
_NUMBER = re.compile(r"(?<![\w.,/-])\d{1,5}(?![\w%-]|[.,]\d)")


def running_strips(layouts: list[PageLayout], body_size: float) -> set[int]:
    """The `id` of each strip that is a running header, a footer or a page number."""
    seen: dict[object, dict[int, list[Strip]]] = defaultdict(dict)
    for layout in layouts:
        for row in _edge_rows(layout, body_size):
            height = round(row[0].top / layout.frame.height * 50)
            for key in _keys(" ".join(strip.text for strip in row), layout.page):
                seen[height, key][layout.page] = row
    repeats = 2 if len(layouts) == 2 else 3
    return {id(strip) for rows in seen.values() if len(rows) >= repeats for row in rows.values() for strip in row}


def _edge_rows(layout: PageLayout, body_size: float) -> Iterator[list[Strip]]:
    """The first and the last row, if each lies in its margin, apart from the body and in no larger type."""
    if not layout.strips:
        return
    height = layout.frame.height
    first, last = min(layout.strips, key=lambda s: s.top), max(layout.strips, key=lambda s: s.bottom)
    for edge, in_margin in ((first, first.bottom < MARGIN * height), (last, last.top > (1 - MARGIN) * height)):
        if in_margin and edge.size < 1.3 * body_size:
            near = [
                s
                for s in layout.strips
                if s.top < edge.bottom + 0.5 * edge.size and s.bottom > edge.top - 0.5 * edge.size
            ]
            if len(near) < len(layout.strips) and all(edge.level_with(strip) for strip in near):
                yield sorted(near, key=lambda strip: strip.left)


def _keys(text: str, page: int) -> Iterator[object]:
    """Two rows match if they are the same but for a number that counts the pages."""
    yield text
    for number in _NUMBER.finditer(text):
        offset = int(number[0]) - page
        if abs(offset) <= MAX_OFFSET or number[0] == text:  # "Invoice 4417", then "Invoice 4418", is no page number
            yield text[: number.start()], offset, text[number.end() :]
