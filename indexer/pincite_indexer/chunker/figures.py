"""Makes a figure's chunks: one for its picture, and others for the words that OCR found in it."""

from collections.abc import Iterator
from dataclasses import replace

from pincite_gateway.ruler import Ruler
from pincite_indexer.chunker.prose import prose_chunks
from pincite_indexer.types import GRID, Chunk, Figure, GridBox


def figure_chunks(figure: Figure, ruler: Ruler, room: int) -> Iterator[Chunk]:
    """The caption is each chunk's context."""
    yield Chunk(None, boxes=[figure.box] if figure.box else [], picture=figure.picture, context=figure.caption)
    if not figure.text:
        return
    context = figure.caption[: next(ruler.cut(figure.caption, room // 3))[1]]
    for _, found in prose_chunks(figure.text, 0, len(figure.text.text), ruler, room - ruler.count(context)):
        boxes = [_on_page(box, figure.box) for box in found.boxes] if figure.box else []
        marks = [(start, end, _on_page(box, figure.box)) for start, end, box in found.marks] if figure.box else []
        yield replace(found, boxes=boxes, marks=marks, context=context)


def _on_page(box: GridBox, figure: GridBox) -> GridBox:
    """Converts a box on the figure to a box on its page."""
    left, top, right, bottom = figure
    across, down = (right - left) / GRID, (bottom - top) / GRID
    x0, y0, x1, y1 = box
    return int(left + x0 * across), int(top + y0 * down), int(left + x1 * across), int(top + y1 * down)
