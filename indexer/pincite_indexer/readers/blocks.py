"""Shows a file as its readers understood it: as typed blocks, or as Markdown. `pincite parse` prints these."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

from pincite_indexer.tables import Table
from pincite_indexer.types import GRID, BlockKind, Part, Span


@dataclass(frozen=True)
class TableCell:
    row: int  # Rows and columns are counted from 0.
    column: int
    rows: int
    columns: int
    text: str
    box: list[float] | None  # The box is in fractions of the page, as a hit's boxes are.


@dataclass(frozen=True)
class Block:
    kind: BlockKind
    page: int | None
    text: str
    page_label: str | None = None
    place: str = ""  # The place names a slide, a sheet or an attachment.
    level: int | None = None  # Only a heading has a level. The outermost is 1.
    cells: list[TableCell] = field(default_factory=list)  # These last five fields describe a table.
    header_rows: int = 0
    section_rows: list[int] = field(default_factory=list)
    column_names: list[str] = field(default_factory=list)
    caption: str = ""


@dataclass(frozen=True)
class Parsed:
    blocks: list[Block]
    notes: list[str]  # These say what was not read, or may have been misread.

    def markdown(self) -> str:
        return "\n\n".join(map(_markdown, self.blocks))


def blocks_of(parts: list[Part]) -> Iterator[Block]:
    # A PDF's heading levels come from font sizes, so the levels that occur are renumbered from 1.
    levels = sorted({heading.level for part in parts for heading in part.headings})
    for part in parts:
        where: dict[str, Any] = {"page": part.page or None, "page_label": part.page_label, "place": part.place}
        typed = [(span.start, span.end, _block(part, span, where)) for span in part.spans]
        for start, end, level, title in part.headings:
            typed.append((start, end, Block("heading", text=title, level=levels.index(level) + 1, **where)))
        done = 0
        for start, end, block in [*sorted(typed, key=itemgetter(0, 1)), (len(part.text), 0, None)]:
            for paragraph in re.split(r"\n\s*\n", part.text[done:start]):
                if paragraph.strip():
                    yield Block("paragraph", text=paragraph.strip(), **where)
            done = max(done, end)
            if block:
                yield block
        if part.picture:
            yield Block("figure", text="", **where)


def _block(part: Part, span: Span, where: dict[str, Any]) -> Block:
    text = part.text[span.start : span.end].strip("\n")
    if (table := span.table) is None:
        return Block(span.kind, text=text, **where)
    return Block(
        "table",
        text=text,
        cells=list(_cells(part, table)),
        header_rows=table.header_rows,
        section_rows=sorted(table.section_rows),
        column_names=list(table.column_names()),
        caption=table.caption,
        **where,
    )


def _cells(part: Part, table: Table) -> Iterator[TableCell]:
    for row, column, rows, columns, text, box in table.cells():
        shown = [edge / GRID for edge in part.frame.shown(box)] if box and part.frame else None
        yield TableCell(row, column, rows, columns, text, shown)


def _markdown(block: Block) -> str:
    if block.kind == "heading":
        return f"{'#' * min(block.level or 1, 6)} {block.text}"
    if block.kind == "code" and not block.text.lstrip().startswith(("```", "~~~")):  # Markdown's code has its fence.
        fence = "`" * max([2, *map(len, re.findall("`+", block.text))]) + "`"
        return f"{fence}\n{block.text}\n{fence}"
    if block.kind == "list_item" and not re.match(r"\s*(?:[-*+]|\(?\w{1,4}[.)]|[\d.]+)\s", block.text):
        return f"- {block.text.lstrip('•◦▪ ')}"
    if block.kind == "note":
        return "> " + block.text.replace("\n", "\n> ")
    if block.kind == "figure":
        return f"![{block.text}]()"
    return _markdown_table(block) if block.cells else block.text


def _markdown_table(block: Block) -> str:
    """Markdown has one header row and no merged cells, so a cell that is merged downwards is repeated."""
    width = max(len(block.column_names), *(cell.column + 1 for cell in block.cells))
    rows: dict[int, list[str]] = {}
    for cell in block.cells:
        for row in range(max(cell.row, block.header_rows), cell.row + cell.rows):
            rows.setdefault(row, [""] * width)[cell.column] = cell.text
    header = [*block.column_names, *[""] * width][:width]
    return "\n".join(map(_markdown_row, [header, ["---"] * width, *(rows[number] for number in sorted(rows))]))


def _markdown_row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in cells) + " |"
