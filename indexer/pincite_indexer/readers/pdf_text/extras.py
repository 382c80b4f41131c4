"""Reads what a PDF says outside its pages' text: its title, its page labels and its annotations."""

import re
from collections.abc import Iterator
from itertools import pairwise

import pymupdf

from pincite_indexer.readers.layout.types import Strip
from pincite_indexer.types import Frame

MAX_LABEL = 1_000_000  # A larger number, written in Roman numerals, could fill the memory.
# Programs fill in a missing title with a file's name or path, an identifier, or a placeholder.
_JUNK_TITLE = re.compile(
    r"""(?ix) \.[a-z][a-z0-9]{1,4}$ | \\ | ^/ | :// | ^microsoft\ \w+\ - | ^[!-~]*[\d_:][!-~]*$
    | ^(untitled|unknown|unbenannt|sans\ titre|no\ title|title|none|document|(powerpoint\ )?presentation|slide|layout)
      (\ document)?[\W\d]*$"""
)
_UTF_16 = re.compile(r"(?i)<FEFF((?:[0-9A-F]{4})*)>")


def title_of(document: pymupdf.Document) -> str:
    title = " ".join((document.metadata or {}).get("title", "").split())
    is_real = title.isprintable() and any(map(str.isalpha, title)) and not _JUNK_TITLE.search(title)
    return title if is_real else ""


def labels_of(document: pymupdf.Document) -> dict[int, str]:
    """Maps each page's number to the label that a viewer shows for it, where the two differ."""
    try:
        rules = document.get_page_labels()
    except IndexError, ValueError:  # PyMuPDF raises these for a malformed list of labels.
        return {}
    labels = {}
    for rule, following in pairwise([*rules, {"startpage": document.page_count}]):
        # PyMuPDF leaves a prefix that is stored in UTF-16 as hexadecimal digits.
        prefix = _UTF_16.sub(lambda text: bytes.fromhex(text[1]).decode("utf-16-be", "replace"), rule.get("prefix", ""))
        pages = range(max(rule["startpage"], 0) + 1, min(following["startpage"], document.page_count) + 1)
        for number, page in enumerate(pages if 0 < rule["firstpagenum"] < MAX_LABEL else (), rule["firstpagenum"]):
            label = pymupdf.utils.construct_label(rule.get("style", ""), prefix, number).strip()
            if label and label.isprintable() and label != str(page):
                labels[page] = label
    return labels


def notes_of(page: pymupdf.Page, frame: Frame) -> Iterator[Strip]:
    """Yields the text of each sticky note, comment or other annotation, with its box in `frame`."""
    for annotation in page.annots() if page.first_annot else ():
        text = " ".join(annotation.info["content"].split())
        if text and not annotation.flags & pymupdf.PDF_ANNOT_IS_HIDDEN:
            # The box goes from fractions of the page as it is shown back to the frame, as `Frame.shown` in reverse.
            to_fractions = pymupdf.Matrix(1 / page.rect.width, 1 / page.rect.height)
            x0, y0, x1, y1 = annotation.rect * page.rotation_matrix * to_fractions
            for _ in range(frame.turns % 4):
                x0, y0, x1, y1 = y0, 1 - x1, y1, 1 - x0
            yield Strip.of([(x0 * frame.width, y0 * frame.height, x1 * frame.width, y1 * frame.height, text)])
