"""Draws the pages of indexed files, for the web UI, the HTTP API, MCP and notebooks."""

import io
import threading
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pincite_gateway.errors import NotFound
from pincite_indexer import readers
from pincite_indexer.types import Document, File, Passage

if TYPE_CHECKING:
    from PIL import Image

Size = Literal["small", "normal", "large"]
PIXELS = {"small": 360, "normal": 1500, "large": 3000}
_one_at_a_time = threading.Lock()  # PyMuPDF is not thread-safe.


def is_on_a_page(passage: Passage) -> bool:
    """Whether a picture of a page shows this passage. A PDF's attachment is on none of its pages."""
    return readers.can_render(passage.path) and bool(passage.page or passage.boxes or passage.kind == "picture")


def current_file(document: Document) -> Path:
    if not document.has_file or not document.matches_file() or Path(document.path).is_symlink():
        raise NotFound("That file has changed or moved since it was indexed. Index it again.")
    return Path(document.path)


def page_picture(document: Document, page: int, size: Size, passwords: Sequence[str]) -> bytes:
    """A JPEG of the page. It raises `Unreadable` if the page cannot be drawn."""
    if not (document.has_file and readers.can_render(document.path)):
        raise NotFound("That document has no pages to draw. Only PDFs and pictures have.")
    current_file(document)
    return _cached_picture(document, page, PIXELS[size], tuple(passwords))


@lru_cache(maxsize=1024)
def page_size(document: Document, page: int, passwords: tuple[str, ...]) -> tuple[float, float]:
    """It raises `Unreadable` if the page cannot be drawn, as for a locked PDF that none of the passwords opens."""
    with _one_at_a_time:
        return readers.page_size(_file(document, passwords), page)


def drawn(file: File, page: int, pixels: int) -> Image.Image:
    with _one_at_a_time:
        return readers.render(file, page, pixels)


def as_jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=88, subsampling=0)
    return file.getvalue()


@lru_cache(maxsize=64)
def _cached_picture(document: Document, page: int, pixels: int, passwords: tuple[str, ...]) -> bytes:
    return as_jpeg(drawn(_file(document, passwords), page, pixels))


def _file(document: Document, passwords: tuple[str, ...]) -> File:
    return File(Path(document.path), passwords, digest=document.digest or "")
