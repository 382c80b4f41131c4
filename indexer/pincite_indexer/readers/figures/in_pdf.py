"""Takes the stored pictures out of a PDF page. The page itself is never rendered."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import pymupdf
from pymupdf import mupdf

from pincite_indexer.readers.figures import decoration, digest_of_picture
from pincite_indexer.readers.layout.types import PageLayout
from pincite_indexer.types import Figure, Frame, GridBox

if TYPE_CHECKING:
    from PIL import Image

BACKDROP = 0.5  # A picture that covers this share of the page, and has text on it, may be a background or a scan.
MAX_CHARACTERS_ON_A_FIGURE = 200


def figures_of(page: pymupdf.Page, layout: PageLayout) -> list[Figure]:
    if layout.status.state not in ("text", "ocr"):  # A page with no words is itself kept as a picture.
        return []
    figures = []
    for digest, load, box in stored_pictures(page):
        share = decoration.share_of_page(box)
        on_top = _characters_within(box, layout) if share >= BACKDROP else 0
        if on_top <= MAX_CHARACTERS_ON_A_FIGURE:
            is_under_text = bool(on_top) or layout.status.state == "ocr"
            figures.append(
                Figure(digest, load, box=box, is_prominent=share >= decoration.PROMINENT, is_under_text=is_under_text)
            )
    return figures


def stored_pictures(page: pymupdf.Page) -> Iterator[tuple[str, partial[Image.Image], GridBox]]:
    """Yields the digest, the loader and the box of each picture that is too large for a logo. None is decoded yet."""
    if all(decoration.is_icon(width, height) for _, _, width, height, *_ in page.get_images()):
        return
    text_page = page.get_textpage(flags=pymupdf.TEXT_PRESERVE_IMAGES | pymupdf.TEXT_MEDIABOX_CLIP)
    frame = Frame(text_page.rect.width, text_page.rect.height, page.rotation // 90)
    for block in text_page.this:
        if block.m_internal.type == mupdf.FZ_STEXT_BLOCK_IMAGE:
            image, at = block.i_image(), block.m_internal.bbox
            box = frame.shown((at.x0, at.y0, at.x1, at.y1))
            if not (decoration.is_icon(image.w(), image.h()) or decoration.is_shown_as_logo(box)):
                placement = pymupdf.Matrix(block.i_transform()) * pymupdf.Matrix(page.rotation)
                yield _digest(image), partial(_decoded, image, placement), box


def _characters_within(box: GridBox, layout: PageLayout) -> int:
    placed = (
        (strip, layout.frame.shown((strip.left, strip.top, strip.right, strip.bottom))) for strip in layout.strips
    )
    return sum(len(strip.text) for strip, at in placed if pymupdf.Rect(box).intersects(at))


def _digest(image: Any) -> str:
    """Hashes the picture as it is stored, with its mask. MuPDF keeps only a few odd kinds of picture decoded."""
    stored = mupdf.ll_fz_compressed_image_buffer(image.m_internal)
    if stored:
        data = mupdf.FzBuffer(mupdf.ll_fz_keep_buffer(stored.buffer)).fz_buffer_extract_copy()
    else:
        data = bytes(image.fz_get_unscaled_pixmap_from_image().fz_md5_pixmap2())
    mask = image.mask()
    return digest_of_picture(data + (_digest(mask).encode() if mask.m_internal else b""))


def _decoded(image: Any, placement: pymupdf.Matrix, longest_side: int) -> Image.Image:
    """Draws the picture alone on white, turned and stretched as the page shows it, at up to its own resolution."""
    from PIL import Image

    shown = pymupdf.Rect(0, 0, 1, 1) * placement
    zoom = min(longest_side, max(image.w(), image.h())) / max(shown.width, shown.height)
    matrix = placement * pymupdf.Matrix(1, 0, 0, 1, -shown.x0, -shown.y0) * pymupdf.Matrix(zoom, zoom)
    pixmap = pymupdf.Pixmap(
        pymupdf.csRGB, (0, 0, max(round(shown.width * zoom), 1), max(round(shown.height * zoom), 1))
    )
    pixmap.clear_with(255)
    device, onto, mask = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap.this), mupdf.FzMatrix(*matrix), image.mask()
    if mask.m_internal:
        device.fz_clip_image_mask(mask, onto, mupdf.FzRect(mupdf.fz_infinite_rect))
    device.fz_fill_image(image, onto, 1, mupdf.FzColorParams())
    if mask.m_internal:
        device.fz_pop_clip()
    device.fz_close_device()
    pymupdf.TOOLS.store_shrink(100)  # Otherwise MuPDF would keep each decoded picture in memory.
    return Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)
