"""Finds running headers and footers, which repeat on page after page and would add noise to the chunks."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from pincite_indexer.readers.layout.types import PageLayout, Strip

MARGIN = 0.12  # The top and bottom margins each take this fraction of the page's height.
MAX_OFFSET = 50  # A printed page number may differ by this much from the page's position in its file.
_NUMBER = re.compile(r"(?<![\w.,/-])\d{1,5}(?![\w%-]|[.,]\d)")
_LETTERED = re.compile(r"([A-Z]{1,2}-)(\d{1,3})")  # An appendix numbers its pages F-1, F-2 and so on.
_ONES = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_ROMAN = ["x" * (number // 10) + _ONES[number % 10] for number in range(40)]


class Running(NamedTuple):
    strips: set[int]  # This has the `id()` of each strip that is a running header, a footer or a page number.
    labels: dict[int, str]  # This has the number that is printed on each page, where one is.


def running_text(layouts: list[PageLayout], body_size: float) -> Running:
    seen: dict[object, dict[int, tuple[list[Strip], str]]] = defaultdict(dict)
    for layout in layouts:
        for row in _edge_rows(layout, body_size):
            text, height = " ".join(strip.text for strip in row), round(row[0].top / layout.frame.height * 50)
            for key, label in _keys(text, layout.page):
                seen[None if label == text else height, key][layout.page] = row, label
    repeats = 2 if len(layouts) == 2 else 3
    running = Running(set(), {})
    # If a page has two numbers that count up, the one that does so on more pages comes last, and wins.
    for rows in sorted((rows for rows in seen.values() if len(rows) >= repeats), key=len):
        for page, (row, label) in rows.items():
            running.strips.update(map(id, row))
            if label:
                running.labels[page] = label
    return running


def _edge_rows(layout: PageLayout, body_size: float) -> Iterator[list[Strip]]:
    """Yields the top and bottom rows, if they lie in the margin, apart from the body and in no larger a font."""
    if not layout.strips:
        return
    height = layout.frame.height
    first, last = min(layout.strips, key=lambda s: s.top), max(layout.strips, key=lambda s: s.bottom)
    # A page that was printed from HTML has its number right below its text, wherever that ends.
    is_number = last.text.isdecimal() and sum(map(last.level_with, layout.strips)) == 1
    at_bottom = last.top > (1 - MARGIN) * height or (is_number and abs(int(last.text[:9]) - layout.page) <= MAX_OFFSET)
    for edge, in_margin in ((first, first.bottom < MARGIN * height), (last, at_bottom)):
        if in_margin and edge.size < 1.3 * body_size:
            near = [
                s
                for s in layout.strips
                if s.top < edge.bottom + 0.5 * edge.size and s.bottom > edge.top - 0.5 * edge.size
            ]
            if len(near) < len(layout.strips) and all(edge.level_with(strip) for strip in near):
                yield sorted(near, key=lambda strip: strip.left)


def _keys(text: str, page: int) -> Iterator[tuple[object, str]]:
    """Yields keys that two rows share if their text is the same except for the page number, each with that number."""
    if not text.isdecimal():  # A bare number that never changes is content, such as the last figure of each form.
        yield text, ""
    if text in _ROMAN:
        yield ("roman", _ROMAN.index(text) - page), text
    if lettered := _LETTERED.fullmatch(text):
        yield (lettered[1], int(lettered[2]) - page), text
    for number in _NUMBER.finditer(text):
        offset = int(number[0]) - page
        # The limit keeps "Invoice 4417" from passing for a page number.
        if abs(offset) <= MAX_OFFSET or number[0] == text:
            yield (text[: number.start()], offset, text[number.end() :]), str(int(number[0]))
