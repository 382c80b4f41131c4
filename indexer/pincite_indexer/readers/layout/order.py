"""Finds the reading order. Columns of prose are read one after the other, and anything else row by row."""

from dataclasses import dataclass
from itertools import pairwise
from statistics import median
from typing import Self

from pincite_indexer.readers.layout.types import Strip

PROSE_CHARACTERS = 20  # A line of prose has at least this many characters, and a table's cell seldom does.
MAX_COLUMN_DEPTH = 8


@dataclass(slots=True)
class Block:
    """A block is a paragraph or a table's cell: strips that are drawn one below the other."""

    strips: list[Strip]
    drawn: int
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def of(cls, strips: list[Strip], drawn: int) -> Self:
        left, right = min(strip.left for strip in strips), max(strip.right for strip in strips)
        return cls(strips, drawn, left, strips[0].top, right, strips[-1].bottom)


Row = list[Block]


def rows_in_order(strips: list[Strip]) -> list[Row]:
    blocks = _blocks(strips)
    if all(above.bottom <= below.top + 1 for above, below in pairwise(blocks)):
        return [[block] for block in blocks]  # Most pages are drawn from top to bottom, in one column.
    # A header or a footer that stands well apart belongs to no column.
    first, *rows = _rows(blocks)
    last = rows.pop() if rows else []
    body = [block for row in rows for block in row]
    before = [first] if body and _apart(first, body + last) else []
    after = [last] if body and _apart(first + body, last) else []
    return before + _order(first * (not before) + body + last * (not after), MAX_COLUMN_DEPTH) + after


def _apart(upper: list[Block], lower: list[Block]) -> bool:
    lone = min(upper, lower, key=lambda blocks: sum(len(block.strips) for block in blocks))
    gap = min(block.top for block in lower) - max(block.bottom for block in upper)
    return all(len(block.strips) == 1 for block in lone) and gap > 1.5 * lone[0].strips[0].size


def _blocks(strips: list[Strip]) -> list[Block]:
    runs: list[list[Strip]] = []
    for strip in strips:
        last = runs[-1][-1] if runs and not (strip.table or runs[-1][-1].table) else None
        if last and _same_line(runs[-1], strip):
            runs[-1][-1] = Strip.of(last.words + strip.words)  # The PDF drew this line in two pieces.
        elif last and _continues(last, strip):
            runs[-1].append(strip)
        else:
            runs.append([strip])
    # A tall run of short strips is a table's column, drawn downwards. Its cells belong to their rows.
    pieces = [piece for run in runs for piece in ([[strip] for strip in run] if _is_stack(run) else [run])]
    return [Block.of(piece, drawn) for drawn, piece in enumerate(pieces)]


def _same_line(run: list[Strip], strip: Strip) -> bool:
    """Tells whether `strip` continues the last line: its gap is narrow, or the line above spans the gap."""
    gap = strip.left - run[-1].right
    bridged = len(run) > 1 and strip.left < run[-2].right
    return run[-1].level_with(strip) and gap >= -1 and (gap < 1.2 * strip.size or bridged)


def _continues(above: Strip, below: Strip) -> bool:
    size = min(above.size, below.size)
    return (
        above.top + 0.5 * size < below.top < above.bottom + 0.8 * size
        and below.left < above.right
        and above.left < below.right
        and abs(above.size - below.size) < 0.15 * size
    )


def _is_stack(run: list[Strip]) -> bool:
    if len(run) < 3 or _is_prose(run):
        return False
    return sum(strip.text[0].islower() for strip in run) < len(run) / 2


def _is_prose(strips: list[Strip]) -> bool:
    # Length is counted in UTF-8 bytes, since a Chinese character says about as much as three letters.
    return len(strips) >= 2 and median(len(strip.text.encode(errors="replace")) for strip in strips) >= PROSE_CHARACTERS


def _order(blocks: list[Block], depth: int) -> list[Row]:
    gutter = _gutter(blocks) if depth else None
    if gutter is None:
        return _rows(blocks)
    # Whatever crosses the gutter, such as a title, divides the page into bands, each with its own columns.
    rows: list[Row] = []
    for band in _bands(blocks, gutter):
        left = [block for block in band if block.right <= gutter]
        right = [block for block in band if block.left >= gutter]
        if left and right and _are_columns(left, right):
            rows += _order(left, depth - 1) + _order(right, depth - 1)
        elif band:
            rows += _order(band, depth - 1 if len(band) < len(blocks) else 0)
    return rows


def _bands(blocks: list[Block], gutter: float) -> list[list[Block]]:
    bands: list[list[Block]] = []
    was_crossing = None
    for row in _rows(blocks):
        crossing = any(block.left < gutter < block.right for block in row)
        if crossing != was_crossing:
            bands.append([])
        bands[-1] += row
        was_crossing = crossing
    return bands


def _gutter(blocks: list[Block]) -> float | None:
    """Finds the gap between two columns: the x position that has the most prose on both sides of it."""
    prose = [block for block in blocks if len(block.strips) > 1 or len(block.strips[0].text) >= PROSE_CHARACTERS]

    def support(x: float) -> int:
        before = sum(len(block.strips) for block in prose if block.right <= x)
        after = sum(len(block.strips) for block in prose if block.left >= x)
        return min(before, after)

    best = max(sorted({int(block.left) - 2 for block in prose}), key=support, default=None)
    return best if best is not None and support(best) >= 2 else None


def _are_columns(left: list[Block], right: list[Block]) -> bool:
    sides = [[strip for block in side for strip in block.strips] for side in (left, right)]
    if not all(map(_is_prose, sides)):
        return False
    drawn = sorted([(block.drawn, 0) for block in left] + [(block.drawn, 1) for block in right])
    if sum(a[1] != b[1] for a, b in pairwise(drawn)) <= 3:
        return True
    # The PDF drew the two sides in turns, as for a table. They are columns only if sentences continue downwards.
    starts = [block.strips[0].text[0] for block in right]
    return sum(start.isalpha() and not start.isupper() for start in starts) > len(starts) / 2 and len(
        sides[0]
    ) > 0.6 * len(sides[1])


def _rows(blocks: list[Block]) -> list[Row]:
    rows: list[Row] = []
    for block in sorted(blocks, key=lambda block: block.top):
        if rows and rows[-1][0].strips[0].level_with(block.strips[0]):
            rows[-1].append(block)
        else:
            rows.append([block])
    return [sorted(row, key=lambda block: block.left) for row in rows]
