"""Finds running headers and footers, which repeat on page after page and would add noise to the chunks."""

import re
from collections import defaultdict
from collections.abc import Iterator

from pincite_indexer.readers.layout.types import PageLayout, Strip

MARGIN = 0.12  # The top and bottom margins each take this fraction of the page's height.
MAX_OFFSET = 50  # A printed page number may differ by this much from the page's position in its file.
_NUMBER = re.compile(r"(?<![\w.,/-])\d{1,5}(?![\w%-]|[.,]\d)")


def running_strips(layouts: list[PageLayout], body_size: float) -> set[int]:
    """Returns the `id()` of each strip that is a running header, a footer or a page number."""
    seen: dict[object, dict[int, list[Strip]]] = defaultdict(dict)
    for layout in layouts:
        for row in _edge_rows(layout, body_size):
            height = round(row[0].top / layout.frame.height * 50)
            for key in _keys(" ".join(strip.text for strip in row), layout.page):
                seen[height, key][layout.page] = row
    repeats = 2 if len(layouts) == 2 else 3
    return {id(strip) for rows in seen.values() if len(rows) >= repeats for row in rows.values() for strip in row}


def _edge_rows(layout: PageLayout, body_size: float) -> Iterator[list[Strip]]:
    """Yields the top and bottom rows, if they lie in the margin, apart from the body and in no larger a font."""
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
    """Yields keys that two rows share if their text is the same except for the page number."""
    yield text
    for number in _NUMBER.finditer(text):
        offset = int(number[0]) - page
        # The limit keeps "Invoice 4417" from passing for a page number.
        if abs(offset) <= MAX_OFFSET or number[0] == text:
            yield text[: number.start()], offset, text[number.end() :]
