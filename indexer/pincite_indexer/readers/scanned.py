"""Lays out a scanned page from its stored OCR result. With none, the page is marked unread, for OCR to do later."""

from pincite_indexer.readers.layout.types import PageLayout, Strip
from pincite_indexer.types import File, Frame, PageState, PageStatus


def scanned_layout(number: int, page_hash: str, file: File, outline: list[str]) -> PageLayout:
    scan = file.scans.get(page_hash)
    if scan is None or isinstance(scan, str):
        return PageLayout(number, Frame(1, 1), [], outline, PageStatus("failed" if scan else "unread", page_hash, scan))
    state: PageState = "ocr" if scan.lines else "image" if scan.picture else "blank"
    # A scan that was stored as JSON comes back with a list for each word, and the layout looks words up in sets.
    strips = [Strip.of([(x0, y0, x1, y1, text) for x0, y0, x1, y1, text in line]) for line in scan.lines]
    return PageLayout(number, scan.frame, strips, outline, PageStatus(state, page_hash), scan.picture)
