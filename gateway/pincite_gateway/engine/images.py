"""Opens any image file as the plain RGB image that a person would see. Documents and queries both come through here."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pillow_heif
from PIL import Image, ImageOps, UnidentifiedImageError

from pincite_gateway.errors import InvalidRequest

MAX_PIXELS = 250_000_000  # A phone's largest photo has 200 million pixels.
FORMATS = ("JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP", "HEIF")

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS or 0, MAX_PIXELS) if Image.MAX_IMAGE_PIXELS else None
_TOO_LARGE = f"it claims more than the limit of {MAX_PIXELS:,} pixels"


class BadImage(InvalidRequest):
    code = "invalid_image"

    def __str__(self) -> str:
        return f"The picture cannot be used: {self.args[0]}."


def open_image(source: Path | bytes) -> Image.Image:
    """This reads only the header, and decodes no pixels."""
    with _as_bad_image():
        return Image.open(io.BytesIO(source) if isinstance(source, bytes) else source, formats=FORMATS)


def as_seen(image: Image.Image, at_least: int | None = None) -> Image.Image:
    """Return the image upright, on white, in 8-bit RGB. A JPEG may shrink, but with no side under `at_least`."""
    if image.width * image.height > MAX_PIXELS:
        raise BadImage(_TOO_LARGE)
    with _as_bad_image():
        if at_least:
            image.draft(None, (at_least, at_least))
        image = ImageOps.exif_transpose(image)
        if image.mode.startswith(("I", "F")):  # Pillow would clip 16-bit and float pixels to white.
            wide = image.convert("F")
            peak = max(wide.getextrema()[1], 1.0)
            scale = 255 / next((full for full in (1, 255, 65_535) if peak <= full), peak)  # type: ignore[operator]
            image = wide.point(lambda value: value * scale + 0.5).convert("L")
        if image.has_transparency_data:
            return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
        return image.convert("RGB")


@contextmanager
def _as_bad_image() -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError:
        raise BadImage(_TOO_LARGE) from None
    except UnidentifiedImageError:
        raise BadImage("it is not a JPEG, PNG, WebP, TIFF, GIF, BMP or HEIC picture") from None
    except Exception as error:  # On a damaged file, Pillow's decoders raise errors of almost any class.
        if isinstance(error, MemoryError) or getattr(error, "filename", None):
            raise  # The machine or the file system failed, so the image itself may be fine.
        raise BadImage(f"it is damaged or cut short ({str(error).strip()})") from None
