"""Tells figures from logos, icons and backgrounds. The tests that need no pixels come first, as they cost nothing."""

import io
from typing import TYPE_CHECKING

from pincite_indexer.readers.caption_labels import caption_kind
from pincite_indexer.types import GRID, Figure, GridBox, Part, Scan

if TYPE_CHECKING:
    from PIL import Image

ICON_PIXELS = 100  # An icon has a side shorter than this.
LARGE_PIXELS = 400
BANNER_ASPECT = 6  # A picture that is this many times as long as it is wide is a rule or a banner.
# These are shares of a page's area.
TINY, LETTERHEAD, PROMINENT = 0.02, 0.05, 0.12
HEAD, FOOT = 0.2 * GRID, 0.85 * GRID
CHART_WORDS = 8  # A chart or a diagram has at least this many words, and a logo has fewer.
FLAT = 0.85  # In a drawing, the eight commonest colours cover at least this share. A photo has far more colours.
PLAIN = 0.002  # In a plain picture, such as a gradient, less than this share of the pixels lie on an edge.
SMOOTH = 0.06  # In a drawing, less than this share of the pixels lie on a faint edge. A photo's texture has more.
SAME_COLOUR = 12  # JPEG may move the channels of one colour by this many of their 256 steps.
COVER_CHARACTERS = 300  # A first page with less text than this is a cover.


def is_icon(width: int, height: int) -> bool:
    return min(width, height) < max(ICON_PIXELS, max(width, height) / BANNER_ASPECT)


def is_large(width: int, height: int) -> bool:
    """Where a format does not say how large a picture is shown, its pixels must tell. A logo is seldom this tall."""
    return min(width, height) >= max(LARGE_PIXELS, max(width, height) / 2.5)


def share_of_page(box: GridBox) -> float:
    return (box[2] - box[0]) * (box[3] - box[1]) / GRID**2


def is_shown_as_logo(box: GridBox) -> bool:
    return share_of_page(box) < (LETTERHEAD if box[3] < HEAD or box[1] > FOOT else TINY)


def is_decoration(figure: Figure, part: Part, scan: Scan) -> bool:
    """A photo is a figure. A drawing is one if it is large, numbered or full of words, and is not behind the text."""
    from PIL import Image

    if not scan.picture:
        return True
    image = Image.open(io.BytesIO(scan.picture)).convert("RGB").resize((128, 128), Image.Resampling.NEAREST)
    is_chart = sum(map(len, scan.lines)) >= CHART_WORDS
    if not (_is_flat(image) or _is_emblem(image)):
        return _is_plain(image)
    return figure.is_under_text or not (is_chart or (not _is_plain(image) and _stands_out(figure, part)))


def _stands_out(figure: Figure, part: Part) -> bool:
    return (figure.is_prominent and not _opens_document(figure, part)) or bool(caption_kind(figure.caption))


def _opens_document(figure: Figure, part: Part) -> bool:
    """A logo may be large on a cover, or above a letter's first words."""
    if part.page:
        return part.page == 1 and 0 < len(part.text) < COVER_CHARACTERS
    return figure.offset == 0 and bool(part.text)


def _is_flat(image: Image.Image) -> bool:
    counts = sorted(count for count, _ in image.point(lambda value: value // 8).getcolors(2**15) or [])
    return sum(counts[-8:]) >= FLAT * sum(counts)


def _is_emblem(image: Image.Image) -> bool:
    """A logo with a gradient has as many colours as a photo, but it has no texture and stands on a bare ground."""
    import numpy as np

    corners = np.asarray(image)[[1, 1, -2, -2], [1, -2, 1, -2]]
    return int(np.ptp(corners, axis=0).max()) < SAME_COLOUR and _share_on_edges(image, 16, 96) < SMOOTH


def _is_plain(image: Image.Image) -> bool:
    return _share_on_edges(image, 48, 256) < PLAIN


def _share_on_edges(image: Image.Image, weakest: int, strongest: int) -> float:
    from PIL import ImageFilter

    edges = image.convert("L").filter(ImageFilter.FIND_EDGES).crop((1, 1, image.width - 1, image.height - 1))
    return sum(edges.histogram()[weakest:strongest]) / (edges.width * edges.height)
