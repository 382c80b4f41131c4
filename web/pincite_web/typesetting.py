"""Sets passages as HTML where there is no page to show: tables as tables, Markdown as Markdown, and code as code."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from pincite_indexer import readers
from pincite_indexer.sentences import cells
from pincite_indexer.types import is_absolute_anywhere
from pincite_retriever.answer.figures import as_figure
from pincite_retriever.answer.grid import Row, grid_of, row_number
from pincite_retriever.answer.quotes import Quote
from pincite_retriever.types import CitedPassage, Hit
from pincite_web.markdown import as_html
from pincite_web.marking import Span, marked

_FENCE = re.compile(r"(?m)^ {0,3}(?:```|~~~)")
_MARKDOWN = {".md", ".markdown", ".mdx", ".ipynb"}


class Cell(NamedTuple):
    html: Markup
    is_number: bool


class TableRow(NamedTuple):
    number: int | None
    cells: list[Cell]  # A row with one cell names the section below it.
    start: int  # The row starts at this point of its passage's text.


@dataclass
class Table:
    sheet: str  # This is "" unless the table is in a sheet that has a name.
    title: Markup
    header: str
    columns: list[Cell]
    bodies: list[tuple[CitedPassage, list[TableRow]]]  # A long table has many chunks, and each gives some rows.


class Prose(NamedTuple):
    passage: CitedPassage
    html: Markup


def typeset(passages: Iterable[CitedPassage], spans_of: Callable[[CitedPassage], list[Span]]) -> list[Table | Prose]:
    blocks: list[Table | Prose] = []
    is_in_fence = False  # A long block of code is cut into chunks, of which only the first has the opening fence.
    for passage in passages:
        spans, last = spans_of(passage), blocks[-1] if blocks else None
        if not (table := table_of(passage, spans)):
            blocks.append(Prose(passage, _prose(passage, spans, is_in_fence)))
            is_in_fence ^= len(_FENCE.findall(passage.text or "")) % 2 == 1
        elif isinstance(last, Table) and _continues(table, last):
            last.bodies += table.bodies
        else:
            blocks.append(table)
    return blocks


def table_of(passage: CitedPassage, spans: Sequence[Span]) -> Table | None:
    hit = passage if isinstance(passage, Hit) else Hit(**vars(passage), score=0, rerank_score=None, explanation={})
    if not (grid := grid_of(hit)):
        return None
    text = passage.text or ""
    rows = [Row(Quote(hit, *line.span()), cells(line[0]), "") for line in re.finditer("(?m)^.+$", text)]
    first = next(at for at, row in enumerate(rows) if len(row.cells) > 1)

    def cells_of(row: Row) -> list[Cell]:
        found = map(row.cell, range(len(row.cells)))
        return [Cell(marked(text, spans, each.start, each.end), bool(as_figure(each.text))) for each in found]

    body = [row for row in rows[first:] if row.line.text != grid.header]
    sheet = re.match(r"(.*), rows? [\d-]+$", passage.place)
    return Table(
        sheet[1] if sheet else "",
        _prose(replace(passage, text=text[: rows[first].line.start].rstrip()), spans, is_in_fence=False),
        grid.header,
        cells_of(rows[first])
        if rows[first].line.text == grid.header
        else [Cell(Markup.escape(name), False) for name in grid.columns],
        [(passage, [TableRow(row_number(row), cells_of(row), row.line.start) for row in body])],
    )


def _continues(table: Table, above: Table) -> bool:
    passage, previous = table.bodies[0][0], above.bodies[-1][0]
    is_retitled = table.title.striptags() not in above.title.striptags()
    return (table.sheet, table.header, passage.headings) == (
        above.sheet,
        above.header,
        previous.headings,
    ) and not is_retitled


def _prose(passage: CitedPassage, spans: Sequence[Span], is_in_fence: bool) -> Markup:
    text, done = passage.text or "", 0

    def draw_text(piece: str) -> Markup:
        """Markdown's plain text comes in order, so each piece is sought after the last, to learn which spans it has."""
        nonlocal done
        if (start := text.find(piece.rstrip("\n"), done)) < 0:
            return Markup.escape(piece)
        done = start + len(piece.rstrip("\n"))
        return marked(text, spans, start, done)

    if Path(passage.path).suffix.lower() in _MARKDOWN or not is_absolute_anywhere(passage.path):
        return as_html("```\n" * is_in_fence + text, draw_text)
    if readers.is_code(passage.path):
        return Markup("<pre>{}</pre>").format(marked(text, spans))
    paragraphs = []
    for found in re.finditer(r"(?s)\S.*?(?=\n\n|\Z)", text):
        kind = "heading" if found[0].lstrip("# ") in passage.headings else "lines"
        paragraphs.append(Markup('<p class="{}">{}</p>').format(kind, marked(text, spans, *found.span())))
    return Markup().join(paragraphs)
