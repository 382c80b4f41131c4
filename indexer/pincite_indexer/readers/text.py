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
_SURE = 0.8  # chardet's confidence in valid UTF-8 starts here
_WILD_GUESS = 0.025  # a sentence in its right code page nearly always scores more than this
_TITLE = re.compile(r"\s*(\S[^\n]{0,200})\n(?:[=-]+\n)?[ \t]*\n\s*\S")  # a first line that stands alone
_FRONT_MATTER = re.compile(r"---\n.*?\n---\n", re.DOTALL)


def load_text(path: Path) -> str:
    """The text alone. A reader that calls `decode` instead can pass the warning on in its `Part`."""
    return decode(path)[0]


def decode(path: Path, newline: str | None = None) -> tuple[str, str]:
    """A file's text, and a warning if its encoding is in doubt. `newline` means what it does for `open`."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise Unreadable(f"it is over the limit of {MAX_TEXT_BYTES >> 20} MiB for a text file; split it")
    guess = chardet.detect(
        path.read_bytes(), include_encodings=_ENCODINGS, no_match_encoding="utf-8", max_bytes=MAX_TEXT_BYTES
    )
    if (encoding := guess["encoding"]) is None:
        raise Unreadable("it holds binary data, or control codes such as a terminal's colours")
    with path.open(encoding=encoding, errors="replace", newline=newline) as stream:
        text = stream.read()
    if not _is_doubtful(text, guess["confidence"]):
        return text, ""
    return text, f"its encoding is uncertain, and it was read as {encoding}; if its text looks wrong, save it as UTF-8"


def _is_doubtful(text: str, confidence: float) -> bool:
    """One stray byte makes chardet rule out UTF-8 and choose a code page, which garbles the text (mojibake).

    Its confidence does not always show that: it is low for any short file, and high for garbled English.
    So ftfy, which knows what mojibake looks like, is asked too.
    """
    if confidence >= _SURE or text.isascii():
        return False
    from ftfy.badness import is_bad

    return confidence < _WILD_GUESS or "\N{REPLACEMENT CHARACTER}" in text or is_bad(text)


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
    # The rule that closes front matter would make a heading of the lines above it.
    front = _FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    tokens = MarkdownIt().disable("inline").parse(body.replace("\xa0", " "))
    for opening, title in pairwise(tokens):
        if opening.type == "heading_open" and opening.map and title.content:
            first, after = opening.map
            yield Heading(starts[first], starts[after] - 1, int(opening.tag[1]), title.content)
