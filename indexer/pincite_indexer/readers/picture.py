"""Reads a picture file into an image chunk and any text in it. A multi-page TIFF is read like a scanned PDF."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from PIL import Image

from pincite_gateway.engine.images import BadImage, as_seen, open_image
from pincite_indexer.readers import MAX_PAGES
from pincite_indexer.readers.layout.compose import compose
from pincite_indexer.readers.scanned import scanned_layout
from pincite_indexer.readers.thumbnail import SHORTER_SIDE, thumbnail
from pincite_indexer.types import WHOLE_PICTURE, File, Part, Unreadable

KEPT_AS_IT_IS = 64 * 1024  # A file of up to this many bytes is stored whole, in place of a thumbnail.


def read(file: File) -> Iterator[Part]:
    digest = file.digest[:32]
    with _opened(file) as image:
        pages = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
        if pages > MAX_PAGES:
            raise Unreadable(f"its {pages:,} pages are over the limit of {MAX_PAGES:,}; split it")
        if pages > 1:
            yield from compose([scanned_layout(page, f"{digest}-{page}", file, []) for page in range(1, pages + 1)])
            return
        as_it_is = image.format in ("JPEG", "PNG") and file.path.stat().st_size <= KEPT_AS_IT_IS
        seen = as_seen(image, at_least=SHORTER_SIDE)
    layout = scanned_layout(WHOLE_PICTURE, digest, file, [])
    status = replace(layout.status, state="image") if layout.status.state == "blank" else layout.status
    yield from compose(
        [replace(layout, status=status, picture=file.path.read_bytes() if as_it_is else thumbnail(seen))]
    )


def render(file: File, page: int, longest_side: int) -> Image.Image:
    with _opened(file) as image:
        try:
            image.seek(max(page - 1, 0))
        except EOFError:
            raise Unreadable(f"it has no page {page}") from None
        seen = as_seen(image, at_least=longest_side * min(image.size) // max(image.size))
    seen.thumbnail((longest_side, longest_side))
    return seen


def page_size(file: File, page: int) -> tuple[float, float]:
    return render(file, page, 400).size


@contextmanager
def _opened(file: File) -> Iterator[Image.Image]:
    try:
        with open_image(file.path) as image:
            yield image
    except BadImage as error:
        raise Unreadable(error.args[0]) from None
