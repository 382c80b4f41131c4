"""Finds tables without borders, as runs of lines whose phrases stand in the same columns."""

from collections.abc import Callable, Iterator

from pincite_indexer.readers.layout.tables.columns import Columns
from pincite_indexer.readers.layout.tables.grid import Grid
from pincite_indexer.readers.layout.tables.header import header_cells, lines_above
from pincite_indexer.readers.layout.tables.lookalikes import has_prose, is_code, is_contents, is_list
from pincite_indexer.readers.layout.tables.phrases import Line
from pincite_indexer.readers.layout.tables.rows import body_cells
from pincite_indexer.readers.layout.tables.rules import Rules

MAX_ROW_GAP = 3.0  # It is measured in font sizes.
MAX_LINES_BETWEEN_ROWS = 6


def unruled_tables(lines: list[Line], rules: Rules) -> Iterator[Grid]:
    """Looks for tables of figures first, and then among the other lines for tables of words, which need more proof."""
    free = start = 0  # The lines before `free` belong to a table that has been found already.
    while start < len(lines):
        if not _is_figure_row(lines[start]):
            start += 1
            continue
        end = _end_of_body(lines, start, _is_figure_row)
        body = lines[start:end]
        rows = [line for line in body if _is_figure_row(line)]
        columns = Columns.of(rows)
        if _is_table(columns):
            header, labels = lines_above(lines[free:start], lines[start], columns, rules)
            is_table = _is_enough(header, rows) and not is_contents(columns, header)
            if is_table and not has_prose(header + body) and not is_code(rows, header, lines):
                yield from _word_tables(lines[free : start - len(header) - len(labels)], rules)
                yield _grid(*_divided(header, labels + body, columns), columns, rules)
                free = end
        start = end
    yield from _word_tables(lines[free:], rules)


def _word_tables(lines: list[Line], rules: Rules) -> Iterator[Grid]:
    start = 0
    while start < len(lines):
        end = _end_of_body(lines, start, _is_word_row) if _is_word_row(lines[start]) else start + 1
        run, start = lines[start:end], end
        rows = [line for line in run if _is_word_row(line)]
        if len(rows) > 3 and not _is_figure_row(rows[0]):
            columns = Columns.of(rows)
            is_regular = all(2 * len(column.lines) > len(rows) and column.is_aligned for column in columns.each)
            is_table = is_regular and _is_table(columns) and not is_contents(columns, run[:1])
            if is_table and not has_prose(run) and not is_code(run, [], lines):
                yield _grid(run[:1], run[1:], columns, rules)


def _is_figure_row(line: Line) -> bool:
    """A lone figure among years is a footnote's mark in a header."""
    values = sum(phrase.is_value for phrase in line.phrases[1:])
    return values > 0 and sum(phrase.is_year for phrase in line.phrases[1:]) <= values


def _is_word_row(line: Line) -> bool:
    return len(line.phrases) > 2


def _end_of_body(lines: list[Line], start: int, is_row: Callable[[Line], bool]) -> int:
    """Follows the table down from its first row, past section names and wrapped cells, until a line does not fit."""
    columns = Columns()
    columns.add(lines[start])
    end = start + 1
    for index in range(start + 1, len(lines)):
        line, above = lines[index], lines[index - 1]
        gap = (line.top - above.bottom) / above.size
        if gap > MAX_ROW_GAP or index - end >= MAX_LINES_BETWEEN_ROWS or len(columns.each) < 2:
            break
        places = [columns.under(phrase.left, phrase.right) for phrase in columns.split(line)]
        bridges = sum(len(place) > 1 for place in places)
        lead = line.phrases[0]
        if is_row(line):
            if 3 * bridges > len(places):
                break
            columns.add(line)
            end = index + 1
        elif len(places) == 1 and lead.left < columns.each[0].right + line.size and places[0].stop < len(columns.each):
            if end == index and gap < 0.5 and not bridges and lead.text[:1].islower():
                end += 1  # The last row's label has wrapped.
        elif bridges or _is_new_header(line, columns, gap):
            break
        elif end == index and (gap < 0.5 or len(places) > 1 or (lead.is_value and gap < 1)):
            end += 1
    return end


def _is_new_header(line: Line, columns: Columns, gap: float) -> bool:
    """Words or years over columns that have held figures are the header of another table."""
    names = [phrase for phrase in line.phrases if not phrase.is_value and columns.place(phrase).start]
    under = [each.is_value for name in names for each in columns.each[columns.place(name).start].phrases]
    stands_apart = gap > 0.8 or len(names) == len(line.phrases) > 1 or sum(name.is_year for name in names) > 1
    return stands_apart and sum(under) > 0.8 * len(under)


def _is_table(columns: Columns) -> bool:
    if len(columns.each) < 2 or is_list(columns):
        return False
    rows = set.union(*(column.lines for column in columns.each))
    filled = sum(len(column.lines) for column in columns.each) / len(rows) / len(columns.each)
    # The labels of a chart are scattered, and leave most of such a grid empty.
    return filled >= 0.6 or len(columns.each[0].lines) >= 0.7 * len(rows)


def _is_enough(header: list[Line], rows: list[Line]) -> bool:
    """One or two lines may have figures in them by chance, so they need more proof than three do."""
    values = [phrase.is_value for row in rows for phrase in row.phrases[1:]]
    is_wide = len(values) > len(rows)
    return len(rows) > 2 or (sum(values) > 0.6 * len(values) and len(rows) + bool(header) + is_wide > 2)


def _divided(header: list[Line], body: list[Line], columns: Columns) -> tuple[list[Line], list[Line]]:
    """The first line with a figure is usually where the body begins, and this corrects the cases where it is not."""
    is_unlabelled = not header and columns.place(body[0].phrases[0]).start
    if len(body) > 2 and (is_unlabelled or _names_columns(body[0], body[1:])):
        return [*header, body[0]], body[1:]
    has_words = any(not any(each.is_value for each in column.phrases) for column in columns.each[1:])
    is_full = all(len(line.phrases) == len(columns.each) and line.phrases[0].text[:1].isupper() for line in header)
    if has_words and is_full:  # The first rows happen to have no figures.
        return header[:1], header[1:] + body
    return header, body


def _grid(header: list[Line], body: list[Line], columns: Columns, rules: Rules) -> Grid:
    names = header_cells(header, columns, rules)
    header_end = max((cell.rows.stop for cell in names), default=0)
    placed = [(line, [(phrase, columns.place(phrase)) for phrase in columns.split(line)]) for line in body]
    return Grid(names + body_cells(placed, header_end), header_end)


def _names_columns(line: Line, rest: list[Line]) -> bool:
    """A header may have figures in it, such as "Under 5 | 5-9 | 10". The rows below it then have only figures."""
    names = sum(not phrase.is_value for phrase in line.phrases[1:])
    below = [phrase.is_value for each in rest for phrase in each.phrases[1:]]
    return names > 1 and sum(below) > 0.95 * len(below)
