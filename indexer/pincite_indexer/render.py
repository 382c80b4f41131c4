"""Draws a page as a picture."""

import threading
from pathlib import Path

import pymupdf

from pincite_gateway.errors import NotFound
from pincite_indexer.readers.pdf import open_pdf

_one_at_a_time = threading.Lock()  # PyMuPDF is not thread-safe


def render_page(path: Path, number: int, longest_side: int) -> bytes:
    with _one_at_a_time, open_pdf(path) as document:
        if not 1 <= number <= document.page_count:
            raise NotFound(f"{path.name} has no page {number}.")
        page = document[number - 1]
        zoom = longest_side / max(page.rect.width, page.rect.height)
        return bytes(page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom)).tobytes("png"))
