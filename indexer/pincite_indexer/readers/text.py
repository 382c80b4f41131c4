"""Reads plain text, source code and Markdown, whose passages are cited by line number."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from pincite_indexer.readers.front_matter import FRONT_MATTER, front_matter
from pincite_indexer.sources.encoding import decode
from pincite_indexer.tables import Table, section_rows_of
from pincite_indexer.types import File, Heading, Part, Span

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

# A first line that stands alone, or over a rule, is the title.
_TITLE = re.compile(r"\s*(\S[^\n]{0,200})\n(?:[=-]+[ \t]*\n)?[ \t]*\n\s*\S")
_UNESCAPED_BAR = re.compile(r"(?<!\\)\|")
_CELL = re.compile(r"((?:`[^`]*`|\\\||[^|])*+)\|")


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
    text, doubt = decode(file.path)
    metadata, problem = front_matter(text)
    yield replace(markdown_part(text, "; ".join(filter(None, [doubt, problem]))), front_matter=metadata)


def markdown_part(text: str, warning: str = "") -> Part:
    """The part's text is the file's own, so that its lines keep their numbers. Its blocks are spans of whole lines."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    headings, spans = [], []
    for node in _blocks(text).walk():
        if node.is_root or not node.map:
            continue
        first, after = node.map
        start, end = starts[first], starts[after] - 1
        if node.type == "heading" and (title := node.children[0].content):
            headings.append(Heading(start, end, int(node.tag[1]), title))
        elif node.type == "table":
            spans.append(Span(start, end, "table", _table(node, first, text[start:end].split("\n"))))
        elif node.type in ("fence", "code_block"):
            spans.append(Span(start, end, "code"))
        elif node.type == "paragraph" and node.parent and node.parent.type == "list_item":
            spans.append(Span(start, end, "list_item"))
    return Part(text, headings=headings, spans=spans, first_line=1, warning=warning)


def _blocks(text: str) -> SyntaxTreeNode:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    # Front matter is blanked out, because Markdown would read its closing "---" as a heading's underline.
    front = FRONT_MATTER.match(text)
    body = "\n" * front[0].count("\n") + text[front.end() :] if front else text
    # Markdown ends a line at a lone carriage return too, but the file's lines are counted by their line feeds.
    body = body.replace("\xa0", " ").replace("\r", " ")
    return SyntaxTreeNode(MarkdownIt().enable("table").disable("inline").parse(body))


def _table(node: SyntaxTreeNode, lines_above: int, lines: list[str]) -> Table:
    grid = [[cell.children[0].content for cell in row.children] for group in node.children for row in group.children]
    for row, line in enumerate(lines[2 : len(grid) + 1], 1):
        # Markdown drops the cells that the header has no room for, as after a bar inside `code`. They are kept here.
        if len(_UNESCAPED_BAR.split(line := line.lstrip("> \t").strip().strip("|"))) > len(grid[0]):
            grid[row] = [cell.strip() for cell in _CELL.findall(f"{line}|")]
    # The rule under the header is no row, so the header takes the rule's number, and each body row has its own.
    return Table(grid, section_rows=section_rows_of(grid, 1), first_line=lines_above + 2)
