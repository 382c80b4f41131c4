"""Lays out a PDF page from its text layer."""

import pymupdf

from pincite_indexer.readers.layout.types import RIGHT_TO_LEFT, PageLayout, Strip
from pincite_indexer.readers.pdf_text import directions
from pincite_indexer.readers.pdf_text.lines import text_lines
from pincite_indexer.readers.pdf_text.scripts import mark_scripts
from pincite_indexer.readers.pdf_text.watermarks import without_watermarks
from pincite_indexer.readers.ruling import ruling_lines
from pincite_indexer.readers.turning import turned
from pincite_indexer.types import Frame, PageStatus

# Leaving out the flag that preserves ligatures turns "ﬁ" into "fi".
_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP


def text_layout(page: pymupdf.Page, outline: list[str]) -> PageLayout:
    text_page = page.get_textpage(flags=_FLAGS)
    lines, watermark = without_watermarks(text_lines(text_page, tight=True), text_page)
    text = "".join([line.words[0][4] + line.words[-1][4] for line in lines])
    has_cjk = bool(directions.CJK.search(text))
    if has_cjk:
        lines = directions.with_columns_joined(lines)
    turns = directions.turns_to_upright(lines)
    if turns == 2:  # PyMuPDF misplaces the tight boxes of upside-down text.
        lines, _ = without_watermarks(text_lines(text_page, tight=False), text_page)
    # PyMuPDF gives the words' coordinates as they are before the page's rotation is applied.
    _, _, width, height = text_page.rect
    if turns:
        for line in lines:
            line.words = [(*turned(word[:4], width, height, turns), word[4]) for word in line.words]
    if turns % 2:
        width, height = height, width
    for line in lines:
        if line.has_two_sizes():
            mark_scripts(line, turned=bool(turns))
    if has_cjk:
        lines = directions.with_characters_joined(lines)
    if RIGHT_TO_LEFT.search(text):
        lines = list(directions.in_logical_order(lines))
    strips = [Strip.of(line.words) for line in lines]
    if has_cjk:  # A page may mix both directions. Across the page's own direction, a line's width is its font size.
        for strip in strips:
            strip.size = min(strip.size, strip.right - strip.left) if len(strip.text) > 1 else strip.size
    return PageLayout(
        page.number + 1,
        Frame(width, height, page.rotation // 90 - turns),
        strips,
        outline,
        PageStatus("text" if strips else "blank"),
        bold={word for line in lines if "<b>" in line.html and line.is_all("<b>") for word in line.words},
        monospaced={word for line in lines if "<tt>" in line.html and line.is_all("<tt>") for word in line.words},
        margins=watermark,
        rules=lambda: ruling_lines(page, turns),
    )
