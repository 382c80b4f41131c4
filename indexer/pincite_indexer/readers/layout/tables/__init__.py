"""Finds the tables on a page: first those that ruling lines enclose, then those that only white space sets out."""

from dataclasses import replace

from pincite_indexer.readers.layout.tables.grid import Grid
from pincite_indexer.readers.layout.tables.lookalikes import cell_like, is_chart, may_be_unruled, text_columns
from pincite_indexer.readers.layout.tables.phrases import lines_of
from pincite_indexer.readers.layout.tables.ruled import ruled_tables
from pincite_indexer.readers.layout.tables.rules import Rules
from pincite_indexer.readers.layout.tables.unruled import unruled_tables
from pincite_indexer.readers.layout.types import PageLayout, Strip


def with_tables(strips: list[Strip], layout: PageLayout) -> list[Strip]:
    """Replaces the strips of each table with one strip that has the table, and keeps the others in their order."""
    if not (cells := cell_like(strips)):
        return strips
    rules = Rules.of(layout.rules())
    for grid in ruled_tables(strips, rules):
        strips = _with_table(strips, grid)
    if not may_be_unruled(cells, strips):
        return strips
    # A table may be as wide as the page, or stand in one column of text.
    for left, right in text_columns(strips):
        inside = [strip for strip in strips if not strip.table and left <= strip.left and strip.right <= right]
        for grid in unruled_tables(lines_of(inside), rules):
            strips = _with_table(strips, grid)
    return strips


def _with_table(strips: list[Strip], grid: Grid) -> list[Strip]:
    """Puts the table where its first word was drawn. A strip that is partly outside it keeps its other words."""
    table = grid.strip()
    if table.table and is_chart(table.table):  # A chart's labels stay in the page's text.
        return strips
    taken = set(map(id, table.words))
    result, is_placed = [], False
    for strip in strips:
        rest = [word for word in strip.words if id(word) not in taken]
        if len(rest) == len(strip.words):
            result.append(strip)
            continue
        if rest:
            result.append(replace(Strip.of(rest), size=strip.size))
        if not is_placed:
            result.append(table)
            is_placed = True
    return result
