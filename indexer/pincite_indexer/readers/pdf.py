"""Reads a PDF. A page is read from its text layer if that is usable, else by OCR, else kept as a picture."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pymupdf

from pincite_indexer.readers import MAX_PAGES, text_layer
from pincite_indexer.readers.layout.compose import compose
from pincite_indexer.readers.layout.types import PageLayout, Strip
from pincite_indexer.readers.scanned import scanned_layout
from pincite_indexer.types import File, Frame, PageStatus, Part, Unreadable

if TYPE_CHECKING:
    from PIL import Image

# Finding running headers and the body's font size takes many pages. Limiting their number keeps memory use flat.
PAGES_AT_ONCE = 48
# Leaving out the flag that preserves ligatures turns "ﬁ" into "fi".
_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP


def open_pdf(file: File) -> pymupdf.Document:
    path = file.path
    pymupdf.TOOLS.mupdf_display_errors(False)
    try:
        document = pymupdf.open(path, filetype="pdf")
    except pymupdf.FileDataError:
        raise Unreadable(_defect(path) or "it is damaged beyond repair; get another copy") from None
    if document.needs_pass and not any(map(document.authenticate, file.passwords)):
        raise Unreadable(
            "none of the passwords opens it" if file.passwords else "it needs a password; give it with --password"
        )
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
        count = document.page_count
        runs = math.ceil(count / PAGES_AT_ONCE)
        for run in range(runs):
            numbers = range(count * run // runs, count * (run + 1) // runs)
            yield from compose([_layout(document[number], outline[number + 1], file) for number in numbers])


def _lines(page: pymupdf.Page, *, tight: bool) -> list[list[Any]]:
    """Returns each line's words. A tight box is as tall as the font size, which tells headings from body text."""
    pymupdf.TOOLS.set_small_glyph_heights(tight)
    return [list(words) for _, words in groupby(page.get_text("words", flags=_FLAGS), itemgetter(5, 6))]


def _layout(page: pymupdf.Page, outline: list[str], file: File) -> PageLayout:
    lines = _lines(page, tight=True)
    # PyMuPDF gives the words' coordinates as they are before the page's rotation is applied.
    width, height = (page.rect.height, page.rect.width) if page.rotation % 180 else (page.rect.width, page.rect.height)
    turns = _turns_to_upright(lines)
    if turns == 2:
        lines = _lines(page, tight=False)  # PyMuPDF misplaces the tight boxes of upside-down text.
    for _ in range(turns):
        lines = [[(height - w[3], w[0], height - w[1], w[2], w[4]) for w in line] for line in lines]
        width, height = height, width
    frame = Frame(width, height, page.rotation // 90 - turns)
    strips = [Strip.of(line) for line in lines]
    layout = PageLayout(page.number + 1, frame, strips, outline, PageStatus("text" if strips else "blank"))
    if text_layer.is_usable(page, layout):
        return layout
    scanned = scanned_layout(layout.page, text_layer.page_hash(page), file, outline)
    if scanned.strips or not text_layer.has_words(layout):
        return scanned
    # Even a doubtful text layer serves until OCR has run, and afterwards if OCR read nothing.
    state = scanned.status.state if scanned.status.state in ("unread", "failed") else "text"
    return replace(layout, status=replace(scanned.status, state=state))


def render(file: File, number: int, longest_side: int) -> Image.Image:
    from PIL import Image

    with open_pdf(file) as document:
        if not 1 <= number <= document.page_count:
            raise Unreadable(f"it has no page {number}")
        page = document[number - 1]
        zoom = longest_side / max(page.rect.width, page.rect.height)
        pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
        pymupdf.TOOLS.store_shrink(100)  # Otherwise MuPDF would keep each decoded scan in memory.
        return Image.frombytes("RGB", (pixmap.width, pixmap.height), pixmap.samples_mv)


def _turns_to_upright(lines: list[list[Any]]) -> int:
    """Counts the clockwise quarter turns that make most of the words run from left to right."""
    votes: Counter[int] = Counter()
    for line in lines:
        first, last = line[0], line[-1]
        right, down = last[0] - first[0], last[1] - first[1]
        if abs(down) > abs(right):
            votes[3 if down > 0 else 1] += len(line) - 1
        elif not is_right_to_left(first[4]):
            votes[2 if right < 0 else 0] += len(line) - 1
    return max(range(4), key=votes.__getitem__)


def is_right_to_left(word: str) -> bool:
    return "\u0590" <= word[0] <= "\u08ff" or "\ufb1d" <= word[0] <= "\ufefc"
