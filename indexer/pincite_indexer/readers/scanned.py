"""Lays out a scanned page from its stored OCR result. With none, the page is marked unread, for OCR to do later."""

from pincite_indexer.readers.layout.types import PageLayout, Strip
from pincite_indexer.types import File, Frame, PageState, PageStatus, Word


def scanned_layout(number: int, page_hash: str, file: File, outline: list[str]) -> PageLayout:
    scan = file.scans.get(page_hash)
    if scan is None or isinstance(scan, str):
        return PageLayout(number, Frame(1, 1), [], outline, PageStatus("failed" if scan else "unread", page_hash, scan))
    state: PageState = "ocr" if scan.lines else "image" if scan.picture else "blank"
    # A scan that was stored as JSON comes back with a list for each word, and the layout looks words up in sets.
    lines = [[(x0, y0, x1, y1, text) for x0, y0, x1, y1, text in line] for line in scan.lines]
    strips = [Strip.of(line) for line in _with_dollar_signs(lines)]
    return PageLayout(number, scan.frame, strips, outline, PageStatus(state, page_hash), scan.picture)


def _with_dollar_signs(lines: list[list[Word]]) -> list[list[Word]]:
    """OCR often reads a dollar sign that stands apart from its figure as "S", which then makes a column of its own.

    An "S" is taken for one if it is level with a lone dollar sign, unless other letters stand alone too, as sizes do.
    """
    signs = [word for line in lines for word in line if word[4] == "$"]
    letters = {line[0][4] for line in lines if len(line) == len(line[0][4]) == 1 and line[0][4].isupper()}
    if not signs or letters - {"S"}:
        return lines

    def mended(word: Word, line: list[Word]) -> Word:
        is_sign = word[4] == "S" and any(sign[1] < (word[1] + word[3]) / 2 < sign[3] for sign in signs)
        return (*word[:4], "$") if is_sign and not any(each[4].isalpha() and each[4] != "S" for each in line) else word

    return [[mended(word, line) for word in line] for line in lines]
