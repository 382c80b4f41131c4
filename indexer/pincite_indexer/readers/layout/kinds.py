"""Tells what kind of block each row of a page is: a heading, a list item, code or a paragraph."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise
from typing import Self

from pincite_indexer.readers.caption_labels import caption_kind
from pincite_indexer.readers.layout.order import Block, Row
from pincite_indexer.readers.layout.types import PageLayout, Strip
from pincite_indexer.types import BlockKind

HEADING_SIZE = 1.12  # A heading's font is at least this many times the size of the body's, unless it is bold.
MAX_HEADING_CHARACTERS = 160
MAX_HEADING_LINES = 3
CELL_WORDS = 5  # A line with more words than this is prose, and no cell of a table.
_BULLETS = "•◦▪▫■□●○‣⁃∙·➢►✓\uf0a7\uf0b7\uf0d8"  # The last three are Word's bullets, from its symbol fonts.
_MARKER = re.compile(rf"[{_BULLETS}]|(?:[-–*]|\(?(?:\d{{1,2}}|[a-z]|[ivx]{{2,4}})[.)])(?: |$)")
_NAMED_CLAUSE = re.compile(r"(?i)(article|section|item|note|part|§)\s\d")
_CLAUSE_NUMBER = re.compile(r"(?i)((article|section|item|note|part|§) )?\(?(\d[\d.]*[a-z]?|[a-z]|[ivx]+)[.):]?")
_UNNUMBERED_CAPTION = re.compile(r"(?i)(table|figure|chart|source|notes?:)\s*(:|$)|(source|notes?:)\s*\d")


@dataclass(frozen=True)
class Body:
    """The font of a document's running text. Headings and code are known by how they differ from it."""

    size: float
    is_bold: bool
    is_monospaced: bool

    @classmethod
    def of(cls, layouts: list[PageLayout]) -> Self:
        sizes: dict[float, int] = {}
        words = 0
        for layout in layouts:
            for strip in layout.strips:
                sizes[strip.size] = sizes.get(strip.size, 0) + len(strip.text)
                words += len(strip.words)
        rounded: dict[float, int] = {}
        for size, characters in sizes.items():
            rounded[round(size, 1)] = rounded.get(round(size, 1), 0) + characters
        return cls(
            max(rounded, key=rounded.__getitem__, default=0),
            sum(len(layout.bold) for layout in layouts) > 0.6 * words,
            sum(len(layout.monospaced) for layout in layouts) > 0.8 * words,
        )


def classified(row: Row, below: Row, layout: PageLayout, body: Body) -> Iterator[tuple[BlockKind, Row]]:
    """Yields the row with its kind, or its pieces if it holds several blocks. `below` is the row that follows it."""
    strips = row[0].strips if len(row) == 1 else [strip for block in row for strip in block.strips]
    if len(row) <= 2 and _is_heading(strips, body, layout.outline):
        yield "heading", row
    elif len(row) == 1:
        yield from _pieces(row[0], below, layout, body)
    elif all(_is_code(strip, layout, body) for strip in strips):
        yield "code", row
    elif len(row) > 2 or len(row[0].strips) > 1:
        yield "paragraph", row
    elif _CLAUSE_NUMBER.fullmatch(strips[0].text) and _is_bold_heading(strips[1:], below, layout, body):
        yield "heading", row
    else:
        yield "list_item" if _MARKER.fullmatch(strips[0].text) else "paragraph", row


def level_of(heading: Row, body: Body) -> float:
    """A larger heading is the more important one. Of those that are only bold, one in capitals comes first."""
    strip = heading[-1].strips[0]
    return -round(strip.size) + 0.5 * (strip.size <= HEADING_SIZE * body.size and not strip.text.isupper())


def _is_heading(strips: list[Strip], body: Body, outline: list[str]) -> bool:
    if len(strips) > MAX_HEADING_LINES:
        return False
    large = min([strip.size for strip in strips]) > HEADING_SIZE * body.size
    if not (large or outline):
        return False
    text = " ".join([strip.text for strip in strips])
    if len(text) > MAX_HEADING_CHARACTERS or not (letters := _letters(text)):
        return False
    return (large and len(letters) > 1) or letters in map(_letters, outline)


@lru_cache(maxsize=256)
def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text)).lower()


def _is_code(strip: Strip, layout: PageLayout, body: Body) -> bool:
    return not body.is_monospaced and layout.monospaced.issuperset(strip.words)


def _is_bold_heading(strips: list[Strip], below: Row, layout: PageLayout, body: Body) -> bool:
    if (
        body.is_bold
        or len(strips) > MAX_HEADING_LINES
        or not all(layout.bold.issuperset(strip.words) for strip in strips)
    ):
        return False
    text = " ".join(strip.text for strip in strips)
    is_sentence = text[-1] in ",;" or (text[-1] in ".!。" and len(text.split()) > 6 and not _NAMED_CLAUSE.match(text))
    is_title = (text[0].isalnum() or text[0] == "§") and not text[0].islower() and len(_letters(text)) > len(text) / 2
    # A bold line over a row of cells is a table's header or section row. One over a small letter opens a sentence.
    has_cells = _has_cells(strips[:1]) or (bool(below) and _has_cells(_first_line(below, layout)))
    runs_on = bool(below) and below[0].strips[0].text[:1].islower() and not _MARKER.match(below[0].strips[0].text)
    return (
        is_title
        and 2 < len(text) <= MAX_HEADING_CHARACTERS
        and strips[0].size > 0.93 * body.size
        and not (is_sentence or has_cells or runs_on or _UNNUMBERED_CAPTION.match(text))
        and caption_kind(text) not in ("table", "figure")
    )


def _first_line(row: Row, layout: PageLayout) -> list[Strip]:
    """Returns the strips of a row's first line, with any cells to their right that were put in other rows."""
    first = row[0].strips[0]
    if len(row) > 1 or len(first.words) > CELL_WORDS:
        return [block.strips[0] for block in row]
    return [first, *(s for s in layout.strips if s.left > first.right and len(s.words) <= 2 and s.level_with(first))]


def _has_cells(level: list[Strip]) -> bool:
    """Tells whether a line of print has a wide gap in it, other than the one after a bullet or a clause's number."""
    words = [word for strip in level for word in strip.words]
    for count, (one, other) in enumerate(pairwise(words), 1):
        if other[0] - one[2] > 1.5 * level[0].size:
            start = " ".join(word[4] for word in words[:count])
            if not (_MARKER.fullmatch(start) or _CLAUSE_NUMBER.fullmatch(start)):
                return True
    return False


def _pieces(block: Block, below: Row, layout: PageLayout, body: Body) -> Iterator[tuple[BlockKind, Row]]:
    """Cuts a block at its headings, list items and code, which often have no more space around them than any line."""
    strips = block.strips
    cuts: dict[int, BlockKind] = {}  # This maps the first line of each piece to its kind.
    kind: BlockKind | None = None
    first, end = strips[0], 0  # These are the open piece's first line, and the end of the last heading.
    for index, strip in enumerate(strips):
        word = strip.words[0]
        if index < end:
            continue
        if word in layout.bold and (end := _heading_end(block, index, below, layout, body)):
            kind = "heading"
        elif word in layout.monospaced and _is_code(strip, layout, body):
            if kind == "code" or not (_may_start(block, index) or strip.left > strips[index - 1].left + strip.size):
                continue  # A sentence may end with a line that holds only a name from the code.
            kind = "code"
        elif _MARKER.match(strip.text) and (
            strip.text[0] in _BULLETS
            or _may_start(block, index)
            or (kind == "list_item" and abs(strip.left - first.left) < strip.size)
        ):
            kind = "list_item"
        elif kind == "paragraph" or (
            kind == "list_item" and (strip.left > first.left + 1 or is_full(strips[index - 1], strip, block))
        ):
            continue
        else:
            kind = "paragraph"
        cuts[index], first = kind, strip
    for start, stop in pairwise([*cuts, len(strips)]):
        yield cuts[start], [block if len(cuts) == 1 else replace(block, strips=strips[start:stop])]


def _heading_end(block: Block, start: int, below: Row, layout: PageLayout, body: Body) -> int:
    """Returns where the bold heading that starts at this line ends, or 0 if none starts there."""
    strips, end = block.strips, start
    if start and (layout.bold.issuperset(strips[start - 1].words) or not _may_start(block, start)):
        return 0
    while end < len(strips) and layout.bold.issuperset(strips[end].words):
        end += 1
    if end == start:
        return 0
    if end < len(strips):
        if is_full(strips[end - 1], strips[end], block):
            return 0  # The bold words are a run-in phrase that happens to fill its line.
        below = [replace(block, strips=strips[end:])]
    return end if _is_bold_heading(strips[start:end], below, layout, body) else 0


def _may_start(block: Block, index: int) -> bool:
    """Tells whether a new block may start at this line, or the line is just where a sentence was wrapped."""
    if not index:
        return True
    above = block.strips[index - 1]
    return above.text[-1] in ".:;" or not is_full(above, block.strips[index], block)


def is_full(line: Strip, following: Strip, block: Block) -> bool:
    """Tells whether the line was wrapped: the first word of the following line had no room on it."""
    word = following.words[0]
    room = line.left - block.left if line.words[0][0] > line.words[-1][0] else block.right - line.right
    return len(line.words) > 2 and room < word[2] - word[0] + line.size
