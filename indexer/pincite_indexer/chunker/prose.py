"""Cuts running text between sentences, and code between lines."""

from collections.abc import Iterator

from pincite_gateway.ruler import Ruler
from pincite_indexer.chunker.boxes import locate
from pincite_indexer.chunker.packing import Piece, pack
from pincite_indexer.sentences import lines, sentences
from pincite_indexer.types import Chunk, Part


def prose_chunks(part: Part, start: int, end: int, ruler: Ruler, room: int) -> Iterator[tuple[int, Chunk]]:
    """Yields the chunks of part.text[start:end], each with the offset at which it starts."""
    text = part.text
    pieces = [
        Piece(*piece)
        for first, last in (lines if part.by_line else sentences)(text, start, end)
        for piece in ruler.cut(text[first:last], room, first)
    ]
    for group in pack(pieces, room, lambda piece: text.endswith("\n\n", 0, piece.end)):
        first, last = trim(text, group[0].start, group[-1].end)
        if first < last:
            boxes, marks = locate(part, [first, *(each.start for each in group if first < each.start < last), last])
            yield first, Chunk(text[first:last], boxes=boxes, marks=marks)


def trim(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end].lstrip()
    start = end - len(piece)
    return start, start + len(piece.rstrip())
