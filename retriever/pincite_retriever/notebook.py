"""Draws results and answers as HTML for a notebook. Marks are painted into the picture, which then needs no style."""

import base64
from collections.abc import Sequence
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from pincite_indexer.types import File, Passage, Unreadable, has_digest
from pincite_retriever.drawing import PIXELS, as_jpeg, drawn, is_on_a_page

if TYPE_CHECKING:
    from PIL import Image

Boxes = Sequence[Sequence[float]]
MOST_SHOWN = 10
MARGIN = 0.07  # This share of the page's height is shown above and below the marks.


class Drawable(Protocol):
    def _repr_html_(self) -> str: ...


def together(lead: str | None, notes: Sequence[str], passages: Sequence[Drawable]) -> str:
    parts = [f'<p style="font-size: 1.3em; white-space: pre-line">{_text(lead)}</p>'] if lead else []
    parts += [f"<p><em>{_text(note)}</em></p>" for note in notes]
    parts += [each._repr_html_() for each in passages[:MOST_SHOWN]]
    return "".join(parts) + f"<p>There are {len(passages) - MOST_SHOWN} more.</p>" * (len(passages) > MOST_SHOWN)


def passage(shown: Passage, digest: str | None, title: str, boxes: Boxes, exact: Boxes = (), quote: str = "") -> str:
    """The marked part of its page or, if that cannot be drawn as it was indexed, its text."""
    if page := _page(shown, digest):
        source = base64.b64encode(as_jpeg(_marked(page, boxes if shown.text else (), exact))).decode()
        body = f'<img src="data:image/jpeg;base64,{source}" width="640" alt="{escape(quote or shown.text or title)}">'
    else:
        before, marked, after = map(
            _text, (shown.text or "").partition(quote) if quote else (shown.text or "A picture.", "", "")
        )
        body = f'<blockquote style="white-space: pre-line">{before}<mark>{marked}</mark>{after}</blockquote>'
    return f"<p><strong>{_text(title)}</strong></p>{body}"


def _page(shown: Passage, digest: str | None) -> Image.Image | None:
    if not (is_on_a_page(shown) and has_digest(shown.path, digest)):
        return None
    try:
        return drawn(File(Path(shown.path)), shown.page or 0, PIXELS["normal"])
    except Unreadable:
        return None


def _marked(page: Image.Image, boxes: Boxes, exact: Boxes) -> Image.Image:
    from PIL import ImageDraw

    (width, height), pen = page.size, ImageDraw.Draw(page := page.convert("RGB"), "RGBA")
    for some, fill, outline in ((boxes, "#ffd23f55", None), (exact, None, "#9b2c1f")):
        for left, top, right, bottom in some:
            pen.rectangle((left * width - 3, top * height, right * width + 3, bottom * height), fill, outline, 3)
    top, bottom = min((box[1] for box in boxes), default=0), max((box[3] for box in boxes), default=1)
    return page.crop((0, int(max(top - MARGIN, 0) * height), width, int(min(bottom + MARGIN, 1) * height)))


def _text(words: str) -> str:
    """A notebook would take what stands between two dollar signs for a formula, unless each is in its own element."""
    return escape(words).replace("$", "<span>$</span>")
