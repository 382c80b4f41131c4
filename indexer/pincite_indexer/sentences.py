"""Finds where sentences, lines and a table's cells end."""

import re
from collections.abc import Iterator
from itertools import groupby

HAN_AND_KANA = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese put no spaces between their words.
BETWEEN_CELLS = " | "

_END = re.compile(
    r"""
      [.!?]["'”’)\]]*(?:\^\S{1,8})?\s+(?![a-z\s])  # A full stop and any footnote mark, unless lower case follows.
    | [。！？][”」』）]*\s*
    | \n[ \t]*\n\s*                       # A blank line ends a sentence.
    | \n(?=[ \t]*(?:[-*•]|\d{1,3}[.)])\s) # The next item of a list starts a new sentence.
    """,
    re.VERBOSE,
)
_LINE = re.compile(r"[^\n]+\n*|\n+")
# A full stop after an initial, an item's number or a common abbreviation does not end a sentence.
_NOT_AN_END = re.compile(
    r"(?:\b(?:[A-Z]|e\.g|i\.e|cf|vs|al|Mrs?|Ms|Dr|Prof|St|No|Figs?|Eq|pp?|approx)|(?:^|\n)[ \t#]*\d{1,3})\Z"
)


def sentences(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[int, int]]:
    """Yields the (start, end) offsets of each sentence in text[start:end], including the white space after it."""
    end = len(text) if end is None else end
    for stop in _END.finditer(text, start, end):
        at = stop.start()
        if text[at] == "." and "\n\n" not in stop[0] and _NOT_AN_END.search(text, max(at - 8, 0), at):
            continue
        yield start, stop.end()
        start = stop.end()
    if start < end:
        yield start, end


def lines(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yields the (start, end) offsets of each line in text[start:end], for text that has no sentences."""
    return (line.span() for line in _LINE.finditer(text, start, end))


def reflowed(text: str) -> str:
    """Collapses white space into single spaces, except that each row of a table stays on its own line."""
    tidy = filter(None, (" ".join(line.split()) for line in text.split("\n")))
    runs = groupby(tidy, lambda line: BETWEEN_CELLS in line)
    return "\n".join(("\n" if are_rows else " ").join(run) for are_rows, run in runs)


def cells(row: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\S)\|(?!\S)", row)]
