"""Extracts a page's lines of words, and the fonts that they are set in."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import unescape
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

import pymupdf
from pymupdf import mupdf

_RUN = re.compile(r"font-size:([\d.]+)pt[^>]*>([^<]*)</span>((?:</(?:i|b|tt|sup)>)*)")
_FILLER = re.compile(r">(?:[ .]|&#xa0;)+</span>|><sup>")
_SIZE = re.compile(r"font-size:([\d.]+)pt")


class Run(NamedTuple):
    """A run is a stretch of a line in one font."""

    text: str
    size: float
    tags: str  # These are HTML tags, such as "<sup><b>".


@dataclass(slots=True)
class TextLine:
    """MuPDF writes a page's fonts as HTML eight times faster than PyMuPDF lists them, so they are read from that."""

    words: list[Any]  # Each is a `Word`, which PyMuPDF may have followed with its position in the page.
    html: str = ""

    @property
    def text(self) -> str:
        return " ".join([word[4] for word in self.words])

    @property
    def size(self) -> float:
        """The size of the line's first font."""
        found = _SIZE.search(self.html)
        return float(found[1]) if found else 0

    def has_two_sizes(self) -> bool:
        start = self.html.find("font-size:")
        return self.html.count(self.html[start : start + 15]) < self.html.count("font-size:")

    def runs(self) -> list[Run]:
        return [Run(unescape(text), float(size), tags.replace("/", "")) for size, text, tags in _RUN.findall(self.html)]

    def is_all(self, tag: str) -> bool:
        """Tells whether the whole line is set in a style, such as "<b>" for bold."""
        if (plain := self.html.count("<span") - self.html.count(tag)) == 0:
            return bool(self.html)
        # A space, a full stop or a footnote mark is often left in the plain font. Counting them is the quick test.
        return plain <= len(_FILLER.findall(self.html)) and all(
            tag in run.tags or "<sup>" in run.tags or not run.text.strip(" .\xa0") for run in self.runs()
        )


def text_lines(text_page: pymupdf.TextPage, *, tight: bool) -> list[TextLine]:
    """Returns the lines as they are drawn. A tight box is as tall as the font size, which tells headings from text."""
    pymupdf.TOOLS.set_small_glyph_heights(tight)
    lines = [list(words) for _, words in groupby(text_page.extractWORDS(), itemgetter(5, 6))]
    markup = _html(text_page).split("<p ")[1:]
    return list(map(TextLine, lines, markup, strict=True) if len(lines) == len(markup) else _matched(lines, markup))


def _html(text_page: pymupdf.TextPage) -> str:
    """PyMuPDF's `extractHTML` is slower, and takes a backslash in the page's text for the start of an escape."""
    buffer = mupdf.FzBuffer(1 << 15)
    output = mupdf.FzOutput(buffer)
    mupdf.fz_print_stext_page_as_html(output, text_page.this, 0)
    output.fz_close_output()
    return str(buffer.fz_buffer_extract(), "utf-8", "replace")


def _matched(lines: list[list[Any]], markup: list[str]) -> Iterator[TextLine]:
    """Pairs lines with their HTML by their text, because the HTML also has the lines that hold only spaces."""
    by_text: dict[str, list[str]] = {}
    for html in reversed(markup):
        text = unescape("".join([run[1] for run in _RUN.findall(html)]))
        by_text.setdefault("".join(text.split()), []).append(html)
    for words in lines:
        same = by_text.get("".join([word[4] for word in words]))
        yield TextLine(words, same.pop() if same else "")
