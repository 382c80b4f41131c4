"""Shrinks a picture for the catalog, so that a new space can embed it without the original file."""

import io

from PIL import Image

SHORTER_SIDE = 448  # This is twice the models' input size, so JPEG artefacts vanish when they scale it down.
LONGER_SIDE = 4096


def thumbnail(image: Image.Image) -> bytes:
    scale = min(SHORTER_SIDE / min(image.size), LONGER_SIDE / max(image.size), 1)
    size = max(round(image.width * scale), 1), max(round(image.height * scale), 1)
    file = io.BytesIO()
    image.resize(size, Image.Resampling.LANCZOS, reducing_gap=3).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def within_bytes(picture: bytes, limit: int) -> bytes:
    """Compresses a thumbnail harder, and then shrinks it, until it fits."""
    image = Image.open(io.BytesIO(picture))
    while len(picture) > limit:
        image.save(file := io.BytesIO(), "JPEG", quality=80)
        picture = file.getvalue()
        image.thumbnail((3 * image.width // 4, 3 * image.height // 4))
    return picture
