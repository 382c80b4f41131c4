"""Reads a PDF. A page is read from its text layer if that is usable, else by OCR, else kept as a picture."""

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import pymupdf

from pincite_indexer.readers import MAX_PAGES, NEEDS_PASSWORD, WRONG_PASSWORD, text_layer
from pincite_indexer.readers.figures.in_pdf import figures_of
from pincite_indexer.readers.layout.compose import compose
from pincite_indexer.readers.layout.types import PageLayout
from pincite_indexer.readers.pdf_attachments import read_attachments
from pincite_indexer.readers.pdf_text.extras import labels_of, notes_of, title_of
from pincite_indexer.readers.pdf_text.page import text_layout
from pincite_indexer.readers.scanned import scanned_layout
from pincite_indexer.types import File, Part, Unreadable

if TYPE_CHECKING:
    from PIL import Image

# Finding running headers and the body's font size takes many pages. Limiting their number keeps memory use flat.
PAGES_AT_ONCE = 48
KEPT_OPEN, MOST_KEPT_BYTES = 6, 32 * 2**20  # This many PDFs, of up to this size, stay open to be drawn again.


def open_pdf(file: File, *, in_memory: bool = False) -> pymupdf.Document:
    path = file.path
    pymupdf.TOOLS.mupdf_display_errors(False)
    try:
        document = pymupdf.open("pdf", path.read_bytes()) if in_memory else pymupdf.open(path, filetype="pdf")
    except pymupdf.FileDataError:
        raise Unreadable(_defect(path) or "it is damaged beyond repair; get another copy") from None
    if document.needs_pass and not any(map(document.authenticate, file.passwords)):
        raise Unreadable(WRONG_PASSWORD if file.passwords else NEEDS_PASSWORD)
    # MuPDF repairs a truncated file without complaint, and the missing pages would then just be blank.
    if (document.is_repaired or not document.is_pdf) and (defect := _defect(path)):
        raise Unreadable(defect)
    if not document.page_count:
        raise Unreadable("it has no pages")
    if document.page_count > MAX_PAGES:
        raise Unreadable(f"its {document.page_count:,} pages are over the limit of {MAX_PAGES:,}; split it")
    return document


def _defect(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(4096)
        file.seek(max(path.stat().st_size - 65536, 0))
        _, mark, after = file.read().rpartition(b"%%EOF")
    if b"%PDF" not in start:
        return "it is not a PDF, whatever its name says"
    return "it is cut short; copy or download it again" if not mark or b"endobj" in after else None


def read(file: File) -> Iterator[Part]:
    with open_pdf(file) as document:
        outline = defaultdict(list)
        for _, title, page in document.get_toc():
            outline[page].append(title)
        labels = labels_of(document)
        count = document.page_count
        runs = math.ceil(count / PAGES_AT_ONCE)
        for run in range(runs):
            numbers = range(count * run // runs, count * (run + 1) // runs)
            yield from compose([_layout(document[n], outline[n + 1], labels.get(n + 1), file) for n in numbers])
        yield from read_attachments(document, file)


def _layout(page: pymupdf.Page, outline: list[str], label: str | None, file: File) -> PageLayout:
    embedded = text_layout(page, outline)
    layout = _text_or_scan(page, embedded, file)
    margins = f"{'' if page.number else title_of(page.parent)} {embedded.margins}".strip()
    notes, figures = list(notes_of(page, layout.frame)), figures_of(page, layout)
    return replace(layout, margins=margins, notes=notes, label=label, figures=figures)


def _text_or_scan(page: pymupdf.Page, layout: PageLayout, file: File) -> PageLayout:
    if text_layer.is_usable(page, layout):
        return layout
    scanned = scanned_layout(layout.page, text_layer.page_hash(page), file, layout.outline)
    if text_layer.is_outdone(layout, scanned) or not text_layer.has_words(layout):
        return scanned
    # Even a doubtful text layer serves until OCR has run, and afterwards if OCR found nothing more.
    state = scanned.status.state if scanned.status.state in ("unread", "failed") else "text"
    return replace(layout, status=replace(scanned.status, state=state))


def _for_drawing(file: File) -> AbstractContextManager[pymupdf.Document]:
    """A long PDF takes twenty times as long to open as a page takes to draw. Its digest tells if it is open already."""
    if file.digest and file.path.stat().st_size <= MOST_KEPT_BYTES:
        return nullcontext(_kept_open(file.path, tuple(file.passwords), file.digest))
    return open_pdf(file)


@lru_cache(maxsize=KEPT_OPEN)
def _kept_open(path: Path, passwords: tuple[str, ...], digest: str) -> pymupdf.Document:
    """It is copied into memory, because Windows would not let the user replace a file that is open."""
    return open_pdf(File(path, passwords), in_memory=True)


def page_size(file: File, number: int) -> tuple[float, float]:
    with _for_drawing(file) as document:
        shown = _page(document, number).rect
        return shown.width, shown.height


def _page(document: pymupdf.Document, number: int) -> pymupdf.Page:
    if not 1 <= number <= document.page_count:
        raise Unreadable(f"it has no page {number}")
    return document[number - 1]


def render(file: File, number: int, longest_side: int) -> Image.Image:
    from PIL import Image

    with _for_drawing(file) as document:
        page = _page(document, number)
        zoom = longest_side / max(page.rect.width, page.rect.height)
        pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
        pymupdf.TOOLS.store_shrink(100)  # Otherwise MuPDF would keep each decoded scan in memory.
        return Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)
