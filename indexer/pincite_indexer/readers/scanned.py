"""A page that has only pixels. A reader never runs OCR: it uses the page's scan, or says that one is owed."""

from pincite_indexer.layout.types import Sheet, Strip
from pincite_indexer.types import File, Frame, Page, PageState


def scanned_sheet(number: int, page_hash: str, file: File, outline: list[str]) -> Sheet:
    scan = file.scans.get(page_hash)
    if scan is None or isinstance(scan, str):
        return Sheet(number, Frame(1, 1), [], outline, Page("failed" if scan else "unread", page_hash, scan))
    state: PageState = "ocr" if scan.lines else "image" if scan.picture else "blank"
    return Sheet(number, scan.frame, list(map(Strip.of, scan.lines)), outline, Page(state, page_hash), scan.picture)
