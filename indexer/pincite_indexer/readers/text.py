"""Plain text, source code and Markdown. Their place is a line number."""

import re
from collections.abc import Iterator
from itertools import accumulate, pairwise
from pathlib import Path

import chardet

from pincite_indexer.types import File, Heading, Part, Unreadable

MAX_TEXT_BYTES = 64 * 2**20
# Unicode, and what Windows saves as "ANSI" in Europe and in East Asia.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5"),
]
_TITLE = re.compile(r"\s*(\S[^\n]{0,200})\n(?:[=-]+\n)?[ \t]*\n\s*\S")  # a first line that stands alone
_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)


def load_text(path: Path) -> str:
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise Unreadable(f"it is over the limit of {MAX_TEXT_BYTES >> 20} MiB for a text file; split it")
    encoding = chardet.detect(path.read_bytes(), include_encodings=_ENCODINGS, max_bytes=MAX_TEXT_BYTES)["encoding"]
    if encoding is None:
        raise Unreadable("it holds binary data, or control codes such as a terminal's colours")
    return path.read_text(encoding, errors="replace")


def read_plain(file: File) -> Iterator[Part]:
    text = load_text(file.path)
    title = _TITLE.match(text)
    yield Part(text, headings=[Heading(*title.span(1), 1, title[1].strip())] if title else [], first_line=1)


def read_code(file: File) -> Iterator[Part]:
    yield Part(load_text(file.path), first_line=1, by_line=True)


def read_markdown(file: File) -> Iterator[Part]:
    yield markdown_part(load_text(file.path))


def markdown_part(text: str) -> Part:
    return Part(text, headings=list(_headings(text)), first_line=1)


def _headings(text: str) -> Iterator[Heading]:
    from markdown_it import MarkdownIt

    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    # The rule that closes front matter would make a heading of the lines above it.
    front = _FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    tokens = MarkdownIt().disable("inline").parse(body.replace("\xa0", " "))
    for opening, title in pairwise(tokens):
        if opening.type == "heading_open" and opening.map and title.content:
            first, after = opening.map
            yield Heading(starts[first], starts[after] - 1, int(opening.tag[1]), title.content)
