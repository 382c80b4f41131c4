"""Finds the words that a document puts to a figure."""

from pincite_indexer.readers.caption_labels import caption_kind
from pincite_indexer.readers.captions import MAX_CAPTION_CHARACTERS
from pincite_indexer.types import GRID, Figure, Part

NEAR = 0.035 * GRID  # A caption starts within this distance of its figure, which is about two lines.


def caption_of(figure: Figure, part: Part) -> str:
    """A numbered caption below or above comes first, then the figure's description, then a short paragraph below."""
    below, above = _printed_beside(figure, part) if figure.box else _written_beside(figure, part)
    for text in (below, above):
        if caption_kind(text) in ("figure", "exhibit"):
            return _shortened(text)
    return _shortened(figure.caption or (below if figure.box and len(below) <= MAX_CAPTION_CHARACTERS else ""))


def _printed_beside(figure: Figure, part: Part) -> tuple[str, str]:
    assert figure.box and part.frame
    left, top, right, bottom = figure.box
    below, above = [], []
    for line in part.lines:
        x0, y0, x1, y1 = part.frame.shown(line.box)
        if x0 < right and x1 > left:
            if y1 > bottom and -NEAR / 2 < y0 - bottom < NEAR:
                below.append((y0, x0, line.start))
            elif y0 < top and -NEAR / 2 < top - y1 < NEAR:
                above.append((y1, line.end))
    after = _paragraph_from(part.text, min(below)[-1]) if below else ""
    return after, _paragraph_up_to(part.text, max(above)[-1]) if above else ""


def _written_beside(figure: Figure, part: Part) -> tuple[str, str]:
    return _paragraph_from(part.text, figure.offset), _paragraph_up_to(part.text, figure.offset)


def _paragraph_from(text: str, start: int) -> str:
    return text[start : start + 2 * MAX_CAPTION_CHARACTERS].lstrip().partition("\n\n")[0]


def _paragraph_up_to(text: str, end: int) -> str:
    return text[max(end - 2 * MAX_CAPTION_CHARACTERS, 0) : end].rstrip().rpartition("\n\n")[2]


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= MAX_CAPTION_CHARACTERS else text[:MAX_CAPTION_CHARACTERS].rsplit(" ", 1)[0] + "…"
