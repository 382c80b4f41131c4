"""Finds the structure that an author showed but did not mark: a table's header, and a heading that is only bold."""

import re
from collections.abc import Mapping

from pincite_indexer.readers.caption_labels import caption_kind
from pincite_indexer.tables import Position, Table, section_rows_of

BOLD_HEADING_LEVEL = 10  # Such a heading ranks below every marked heading.
MAX_HEADING_CHARACTERS = 90
MAX_CELL_CHARACTERS = 1000  # A table with a longer cell and no header lays out a page, and holds no data.
_FIGURE = re.compile(r"(?!(?:19|20)\d\d$)\W*\d[\d\W]*")  # A year is left out, because it often names a column.


def could_be_heading(text: str) -> bool:
    """Whether a wholly bold paragraph is a title, and not a stressed sentence, a caption or a number."""
    text = text.strip()
    is_sentence = text.endswith((",", ";", "!")) or (text.endswith(".") and not (text.isupper() or text[0].isdigit()))
    is_short = len(text) <= MAX_HEADING_CHARACTERS
    is_caption = caption_kind(text) in ("table", "figure")
    return is_short and any(map(str.isalpha, text)) and not (is_sentence or is_caption)


def table_of(
    grid: list[list[str]], spans: Mapping[Position, tuple[int, int]], header_rows: int, caption: str = ""
) -> Table:
    """`header_rows` counts the marked rows. With none, a row of words above rows with figures is the header."""
    has_figures = [any(map(_FIGURE.fullmatch, cells)) for cells in grid]
    if not header_rows and any(has_figures) and not has_figures[0] and sum(map(bool, grid[0])) > 1:
        header_rows = 1
    if header_rows:  # A header reaches as far down as its merged cells do.
        header_rows = max([header_rows, *(rows for (row, _), (rows, _) in spans.items() if row == 0)])
    if header_rows >= len(grid):
        header_rows = min(1, len(grid) - 1)
    return Table(grid, header_rows, spans, section_rows=section_rows_of(grid, header_rows), caption=caption)
