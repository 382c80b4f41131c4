"""Shares sentences, lines or a table's rows among chunks."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple


class Piece(NamedTuple):
    """A stretch of text that is not cut any further."""

    start: int
    end: int
    tokens: int


def pack(pieces: list[Piece], room: int, is_good_end: Callable[[Piece], bool]) -> Iterator[list[Piece]]:
    """Shares the pieces evenly among as few chunks as will hold them, preferring to cut after a good end."""
    remaining = sum(piece.tokens for piece in pieces)
    first = 0
    while remaining > room:
        even_share = remaining / math.ceil(remaining / room)
        choices, size, after = [], 0, first
        while after < len(pieces) and (size + pieces[after].tokens <= room or after == first):
            size += pieces[after].tokens
            choices.append((abs(size - even_share) - is_good_end(pieces[after]) * room / 5, after + 1, size))
            after += 1
        _, after, size = min(choices)
        yield pieces[first:after]
        first, remaining = after, remaining - size
    if first < len(pieces):
        yield pieces[first:]
