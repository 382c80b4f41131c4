"""Takes the stored pictures out of a PDF page. The page itself is never rendered."""

from collections.abc import Iterator
from functools import partial, reduce
from operator import or_
from typing import TYPE_CHECKING, Any, NamedTuple

import pymupdf
from pymupdf import mupdf

from pincite_indexer.readers.figures import decoration, digest_of_picture
from pincite_indexer.readers.layout.types import PageLayout
from pincite_indexer.types import Figure, Frame, GridBox

if TYPE_CHECKING:
    from PIL import Image

BACKDROP = 0.5  # A picture that covers this share of the page, and has text on it, may be a background or a scan.
MAX_CHARACTERS_ON_A_FIGURE = 200


class _Band(NamedTuple):
    """A stored image, and where the page puts it. Many programs store one picture as several bands."""

    image: Any
    placement: pymupdf.Matrix  # It maps the unit square to the page, before the page's rotation.

    @property
    def rect(self) -> pymupdf.Rect:
        return pymupdf.Rect(pymupdf.Rect(0, 0, 1, 1) * self.placement)

    def continues(self, other: _Band) -> bool:
        ours, theirs = self.rect, other.rect
        gaps = ours.x0 - theirs.x0, ours.x1 - theirs.x1, min(abs(ours.y0 - theirs.y1), abs(ours.y1 - theirs.y0))
        is_band = other.image.w() > 1.5 * min(other.image.h(), self.image.h())
        return is_band and self.image.w() == other.image.w() and max(map(abs, gaps)) < 1


def figures_of(page: pymupdf.Page, layout: PageLayout) -> list[Figure]:
    if layout.status.state not in ("text", "ocr"):  # A page with no words is itself kept as a picture.
        return []
    figures = []
    for digest, load, box in stored_pictures(page):
        share = decoration.share_of_page(box)
        on_top = _characters_within(box, layout) if share >= BACKDROP else 0
        if on_top <= MAX_CHARACTERS_ON_A_FIGURE:
            # A logo that is not in a margin is on a cover, so whatever stands on an inner page is prominent.
            is_prominent = share >= decoration.PROMINENT or 0 < page.number < page.parent.page_count - 1
            is_under_text = bool(on_top) or layout.status.state == "ocr"
            figures.append(Figure(digest, load, box=box, is_prominent=is_prominent, is_under_text=is_under_text))
    return figures


def stored_pictures(page: pymupdf.Page) -> Iterator[tuple[str, partial[Image.Image], GridBox]]:
    """Yields the digest, the loader and the box of each picture that is too large for a logo. None is decoded yet."""
    if all(width < decoration.ICON_PIXELS for _, _, width, *_ in page.get_images()):
        return
    text_page = page.get_textpage(flags=pymupdf.TEXT_PRESERVE_IMAGES | pymupdf.TEXT_MEDIABOX_CLIP)
    frame = Frame(text_page.rect.width, text_page.rect.height, page.rotation // 90)
    pictures: list[list[_Band]] = []
    for block in text_page.this:
        if block.m_internal.type == mupdf.FZ_STEXT_BLOCK_IMAGE and block.i_image().w() >= decoration.ICON_PIXELS:
            band = _Band(block.i_image(), pymupdf.Matrix(block.i_transform()))
            if not (pictures and band.continues(pictures[-1][-1])):
                pictures.append([])
            pictures[-1].append(band)
    for bands in pictures:
        at = _around(bands)
        box = frame.shown((at.x0, at.y0, at.x1, at.y1))
        if not (decoration.is_icon(*_pixels(bands)) or decoration.is_shown_as_logo(box)):
            digest = digest_of_picture(b"".join(_stored(band.image) for band in bands))
            turned = [band._replace(placement=band.placement * pymupdf.Matrix(page.rotation)) for band in bands]
            yield digest, partial(_decoded, turned), box


def _around(bands: list[_Band]) -> pymupdf.Rect:
    return reduce(or_, (band.rect for band in bands))


def _pixels(bands: list[_Band]) -> tuple[int, int]:
    return bands[0].image.w(), sum(band.image.h() for band in bands)


def _characters_within(box: GridBox, layout: PageLayout) -> int:
    placed = (
        (strip, layout.frame.shown((strip.left, strip.top, strip.right, strip.bottom))) for strip in layout.strips
    )
    return sum(len(strip.text) for strip, at in placed if pymupdf.Rect(box).intersects(at))


def _stored(image: Any) -> bytes:
    """The bytes of an image and its mask, still compressed. MuPDF keeps only a few odd kinds of image decoded."""
    stored = mupdf.ll_fz_compressed_image_buffer(image.m_internal)
    if stored:
        data = mupdf.FzBuffer(mupdf.ll_fz_keep_buffer(stored.buffer)).fz_buffer_extract_copy()
    else:
        data = bytes(image.fz_get_unscaled_pixmap_from_image().fz_md5_pixmap2())
    mask = image.mask()
    return bytes(data + (_stored(mask) if mask.m_internal else b""))


def _decoded(bands: list[_Band], longest_side: int) -> Image.Image:
    """Draws the picture alone on white, turned and stretched as the page shows it, at up to its own resolution."""
    from PIL import Image

    shown = _around(bands)
    zoom = min(longest_side, max(_pixels(bands))) / max(shown.width, shown.height)
    to_pixels = pymupdf.Matrix(1, 0, 0, 1, -shown.x0, -shown.y0) * pymupdf.Matrix(zoom, zoom)
    size = max(round(shown.width * zoom), 1), max(round(shown.height * zoom), 1)
    # PyMuPDF's own blank pixmap has separations, so MuPDF would draw on it by way of CMYK, which dulls the colours.
    pixmap = mupdf.fz_new_pixmap(mupdf.fz_device_rgb(), *size, mupdf.FzSeparations(), 0)
    pixmap.fz_clear_pixmap_with_value(255)
    device = mupdf.fz_new_draw_device(mupdf.FzMatrix(), pixmap)
    for image, placement in bands:
        onto, mask = mupdf.FzMatrix(*placement * to_pixels), image.mask()
        if mask.m_internal:
            device.fz_clip_image_mask(mask, onto, mupdf.FzRect(mupdf.fz_infinite_rect))
        device.fz_fill_image(image, onto, 1, mupdf.FzColorParams())
        if mask.m_internal:
            device.fz_pop_clip()
    device.fz_close_device()
    pymupdf.TOOLS.store_shrink(100)  # Otherwise MuPDF would keep each decoded picture in memory.
    return Image.frombytes("RGB", size, pixmap.fz_pixmap_samples_memoryview())
