"""Decides whether a PDF page's embedded text (its text layer) is usable, or the page needs OCR."""

import hashlib
import re

import pymupdf

from pincite_indexer.readers.layout.margins import MARGIN
from pincite_indexer.readers.layout.types import PageLayout

STAMP_CHARACTERS = 200  # A page with no more text than this may be a scan with a stamp on it.
FEW_LETTERS = 20
BARE_HEIGHT = 0.5  # A scan under a long header leaves at least this fraction of the page's height without text.
_UNMAPPED = re.compile(r"[\x00-\x08\x0e-\x1f\ufffd\ue000-\uf8ff]")  # A font with no Unicode map yields these.


def is_usable(page: pymupdf.Page, layout: PageLayout) -> bool:
    if _is_rubbish(layout):
        return False
    top, bottom = MARGIN * layout.frame.height, (1 - MARGIN) * layout.frame.height
    body = "".join(strip.text for strip in layout.strips if strip.bottom > top and strip.top < bottom)
    if len(body) > STAMP_CHARACTERS:
        return not _has_scan_between_the_lines(page, layout)
    letters = sum(map(str.isalpha, body))
    if letters >= FEW_LETTERS and not page.get_images():
        return True
    drawn = [(kind, pymupdf.Rect(box)) for kind, box in page.get_bboxlog()]
    if not layout.strips:
        return all("text" in kind for kind, _ in drawn)  # A blank page needs no OCR.
    pictured = sum(box.get_area() for kind, box in drawn if "im" in kind) / page.rect.get_area()
    if letters >= FEW_LETTERS:  # Invisible text ("ignore-text") over a scan comes from an earlier OCR, and is usable.
        return pictured < 0.9 or any(kind == "ignore-text" for kind, _ in drawn)
    # Many paths may be letters drawn as curves, which only OCR can read.
    return pictured < 0.25 and sum("path" in kind for kind, _ in drawn) < 100


def _has_scan_between_the_lines(page: pymupdf.Page, layout: PageLayout) -> bool:
    """Tells whether the text is only a header or a footer, which an archive or a court has added to a scan."""
    bare = reached = 0.0
    for top, bottom in sorted([(strip.top, strip.bottom) for strip in layout.strips]):
        if top - reached > bare:
            bare = top - reached
        if bottom > reached:
            reached = bottom
    if max(bare, layout.frame.height - reached) < BARE_HEIGHT * layout.frame.height or not page.get_images():
        return False
    drawn = page.get_bboxlog()
    pictured = sum(pymupdf.Rect(box).get_area() for kind, box in drawn if "im" in kind) / page.rect.get_area()
    return pictured > 0.6 and not any(kind == "ignore-text" for kind, _ in drawn)


def is_outdone(layout: PageLayout, scanned: PageLayout) -> bool:
    """Tells whether OCR read more than the text layer has. Over a mere photo, the exact text layer is better."""
    embedded, read = (sum(len(strip.text) for strip in each.strips) for each in (layout, scanned))
    return read > (embedded + FEW_LETTERS if embedded > STAMP_CHARACTERS else 0)


def has_words(layout: PageLayout) -> bool:
    """Tells whether the text layer has any real words, which make even a doubtful layer better than nothing."""
    return not _is_rubbish(layout) and sum(letter.isalpha() for strip in layout.strips for letter in strip.text) >= 3


def page_hash(page: pymupdf.Page) -> str:
    """Hashes everything that is drawn on the page, without the cost of rendering it."""
    document = page.parent
    images, fonts = page.get_images(), page.get_fonts()
    notes = [(note.type, tuple(note.rect), note.info["content"]) for note in page.annots()]
    facts = (page.rotation, tuple(page.cropbox), [image[2:] for image in images], [font[1:] for font in fonts], notes)
    digest = hashlib.sha256(repr(facts).encode() + page.read_contents())
    for xref in [*(xref for image in images for xref in image[:2]), *(form[0] for form in page.get_xobjects())]:
        digest.update((xref and document.xref_stream_raw(xref)) or b"")
    for font in fonts:
        digest.update((font[0] and document.extract_font(font[0])[3]) or b"")
    return digest.hexdigest()[:32]


def _is_rubbish(layout: PageLayout) -> bool:
    text = "".join([strip.text for strip in layout.strips])
    return len(_UNMAPPED.findall(text)) > 0.25 * len(text)
