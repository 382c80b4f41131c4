"""Finds the words that a document puts to a figure."""

from dataclasses import replace
from operator import itemgetter

from pincite_indexer.readers.caption_labels import caption_kind
from pincite_indexer.readers.captions import MAX_CAPTION_CHARACTERS
from pincite_indexer.types import GRID, Figure, Frame, Line, Part

NEAR = 0.035 * GRID  # A caption starts within this distance of its figure, which is about two lines.


def caption_of(figure: Figure, part: Part) -> str:
    """A numbered caption below or above comes first, then the figure's description, then a short paragraph below."""
    below, above = _printed_beside(figure, part) if figure.box else _written_beside(figure, part)
    for text in (below, above):
        if caption_kind(text) in ("figure", "exhibit"):
            return _shortened(text)
    return _shortened(figure.caption or (below if figure.box and len(below) <= MAX_CAPTION_CHARACTERS else ""))


def _printed_beside(figure: Figure, part: Part) -> tuple[str, str]:
    """Below and above are meant as the text runs, which may be sideways on the page as it is shown."""
    assert figure.box and part.frame
    left, top, right, bottom = Frame(GRID, GRID, -part.frame.turns).shown(figure.box)
    upright = replace(part.frame, turns=0)
    below, above = [], []
    for line in part.lines:
        x0, y0, x1, y1 = upright.shown(line.box)
        if x0 < right and x1 > left:
            if y1 > bottom and -NEAR / 2 < y0 - bottom < NEAR:
                below.append((y0, x0, line))
            elif y0 < top and -NEAR / 2 < top - y1 < NEAR:
                above.append((-y1, x0, line))
    after, before = (_column_of(min(near, key=itemgetter(0, 1))[-1], part) if near else "" for near in (below, above))
    return after, before


def _column_of(line: Line, part: Part) -> str:
    """Returns a line's paragraph. The captions of figures that stand side by side may share one, and are parted."""
    start = line.start - len(part.text[: line.start].rpartition("\n\n")[2])
    end = line.end + len(part.text[line.end :].partition("\n\n")[0])
    left, _, right, _ = line.box
    beside = [each for each in part.lines if start <= each.start < end and (each.box[0] > right or each.box[2] < left)]
    edges = [start, *(edge for each in beside for edge in (each.start, each.end)), end]
    return " ".join(part.text[first:last] for first, last in zip(edges[::2], edges[1::2], strict=True)).strip()


def _written_beside(figure: Figure, part: Part) -> tuple[str, str]:
    return _paragraph_from(part.text, figure.offset), _paragraph_up_to(part.text, figure.offset)


def _paragraph_from(text: str, start: int) -> str:
    return text[start : start + 2 * MAX_CAPTION_CHARACTERS].lstrip().partition("\n\n")[0]


def _paragraph_up_to(text: str, end: int) -> str:
    return text[max(end - 2 * MAX_CAPTION_CHARACTERS, 0) : end].rstrip().rpartition("\n\n")[2]


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= MAX_CAPTION_CHARACTERS else text[:MAX_CAPTION_CHARACTERS].rsplit(" ", 1)[0] + "…"
