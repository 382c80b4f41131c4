"""Reads plain text, source code and Markdown, whose passages are cited by line number."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

from pincite_indexer.sources.encoding import decode
from pincite_indexer.types import File, Heading, Part

_TITLE = re.compile(r"\s*(\S[^\n]{0,200})\n(?:[=-]+\n)?[ \t]*\n\s*\S")  # A first line that stands alone is the title.
_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)


def load_text(path: Path) -> str:
    """Returns a file's text. Call `decode` instead to get the warning about a doubtful encoding too."""
    return decode(path)[0]


def read_plain(file: File) -> Iterator[Part]:
    text, warning = decode(file.path)
    title = _TITLE.match(text)
    headings = [Heading(*title.span(1), 1, title[1].strip())] if title else []
    yield Part(text, headings=headings, first_line=1, warning=warning)


def read_code(file: File) -> Iterator[Part]:
    text, warning = decode(file.path)
    yield Part(text, first_line=1, by_line=True, warning=warning)


def read_markdown(file: File) -> Iterator[Part]:
    yield markdown_part(*decode(file.path))


def markdown_part(text: str, warning: str = "") -> Part:
    return Part(text, headings=list(_headings(text)), first_line=1, warning=warning)


def _headings(text: str) -> Iterator[Heading]:
    from markdown_it import MarkdownIt

    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    # Front matter is blanked out, because Markdown would read its closing "---" as a heading's underline.
    front = _FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    tokens = MarkdownIt().disable("inline").parse(body.replace("\xa0", " "))
    for opening, title in pairwise(tokens):
        if opening.type == "heading_open" and opening.map and title.content:
            first, after = opening.map
            yield Heading(starts[first], starts[after] - 1, int(opening.tag[1]), title.content)
