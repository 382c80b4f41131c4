"""Finds tables with borders: the lines that cross each other form a lattice, and its holes are the cells."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from statistics import fmean

from pincite_indexer.readers.layout.tables.grid import Grid, Placed
from pincite_indexer.readers.layout.tables.phrases import Line, Phrase, lines_of
from pincite_indexer.readers.layout.tables.rows import body_cells
from pincite_indexer.readers.layout.tables.ruled_header import count_header_rows, widen_names
from pincite_indexer.readers.layout.tables.rules import SNAP, Rule, Rules, between
from pincite_indexer.readers.layout.types import Strip
from pincite_indexer.types import Word

MAX_RULES = 1500  # A page with more lines than this is a map or a drawing, and would take long to search.
MIN_FILLED = 0.35  # A chart's grid has fewer of its holes filled than this.
_ROWS_PER_BAND = 1000  # Rows are numbered this far apart, to leave room for rows that have no line between them.

_Hole = tuple[range, range]  # These are the rows and the columns of the lattice that a cell covers.


def ruled_tables(strips: list[Strip], rules: Rules) -> Iterator[Grid]:
    if len(rules.level) + len(rules.upright) > MAX_RULES:
        return
    taken: set[int] = set()
    for lattice in _lattices(rules):
        xs, ys = _edges(lattice.upright, lattice.level), _edges(lattice.level, lattice.upright)
        if len(xs) < 3 or len(ys) < 3:
            continue
        holes = _holes(lattice, xs, ys)
        contents: dict[_Hole, list[Strip]] = defaultdict(list)
        for strip in strips:
            if ys[0] < (y := (strip.top + strip.bottom) / 2) < ys[-1]:
                words = (word for word in strip.words if id(word) not in taken)
                for hole, inside in groupby(words, lambda word: holes.get(_position(word, y, xs, ys))):  # noqa: B023
                    if hole:
                        contents[hole].append(Strip.of(list(inside)))
        cells = _without_notes({hole: lines_of(inside) for hole, inside in contents.items()})
        if _is_table(cells, set(holes.values())):
            grid = _grid(cells)
            taken.update(id(word) for cell in grid.cells for phrase in cell.phrases for word in phrase.words)
            yield grid


def _position(word: Word, y: float, xs: list[float], ys: list[float]) -> tuple[int, int]:
    return bisect(ys, y) - 1, bisect(xs, (word[0] + word[2]) / 2) - 1


def _lattices(rules: Rules) -> list[Rules]:
    """Groups the rules that touch each other. Small groups come first, as one may lie within a frame."""
    groups: list[tuple[set[Rule], set[Rule]]] = []
    for upright in rules.upright:
        crossed = between(rules.level, upright.start - SNAP, upright.end + SNAP)
        level, uprights = {rule for rule in crossed if rule.reaches(upright.at)}, {upright}
        for group in [group for group in groups if not level.isdisjoint(group[0])]:
            groups.remove(group)
            level, uprights = level | group[0], uprights | group[1]
        if level:
            groups.append((level, uprights))
    lattices = [Rules(sorted(level), sorted(upright)) for level, upright in groups]
    return sorted(lattices, key=lambda lattice: lattice.level[-1].at - lattice.level[0].at)


def _edges(along: list[Rule], across: list[Rule]) -> list[float]:
    """A table may have no outer border, and then ends where the lines across it end."""
    edges = sorted({rule.at for rule in along})
    start, end = min(rule.start for rule in across), max(rule.end for rule in across)
    return [start] * (start < edges[0] - 2 * SNAP) + edges + [end] * (end > edges[-1] + 2 * SNAP)


def _holes(lattice: Rules, xs: list[float], ys: list[float]) -> dict[tuple[int, int], _Hole]:
    """Maps each position to its cell, which reaches right and then down until it meets a line."""

    def is_drawn(rules: list[Rule], at: float, ends: list[float]) -> bool:
        return any(rule.start < sum(ends) / 2 < rule.end for rule in between(rules, at, at))

    def is_open_right(row: int, column: int) -> bool:
        return (row, column) not in holes and not is_drawn(lattice.upright, xs[column], ys[row : row + 2])

    holes: dict[tuple[int, int], _Hole] = {}
    for row in range(len(ys) - 1):
        for column in range(len(xs) - 1):
            if (row, column) in holes:
                continue
            right, bottom = column + 1, row + 1
            while right < len(xs) - 1 and is_open_right(row, right):
                right += 1
            while (
                bottom < len(ys) - 1
                and not any(is_drawn(lattice.level, ys[bottom], xs[x : x + 2]) for x in range(column, right))
                and all(is_open_right(bottom, x) for x in range(column + 1, right))
            ):
                bottom += 1
            hole = range(row, bottom), range(column, right)
            holes.update({(y, x): hole for y in hole[0] for x in hole[1]})
    return holes


def _without_notes(cells: dict[_Hole, list[Line]]) -> dict[_Hole, list[Line]]:
    """A title or a note that is inside the frame, and as wide as the table, is left to the page's text."""
    left = min((columns.start for _, columns in cells), default=0)
    last = max((columns.start for _, columns in cells), default=0)
    rows = [rows.start for rows, columns in cells if columns.start > left or columns.stop <= last]
    return {hole: lines for hole, lines in cells.items() if rows and min(rows) <= hole[0].start <= max(rows)}


def _is_table(cells: dict[_Hole, list[Line]], holes: set[_Hole]) -> bool:
    per_row = Counter(rows.start for rows, _ in cells)
    starts = {columns.start for _, columns in cells}
    possible = sum(rows.start in per_row and columns.start in starts for rows, columns in holes)
    if sum(count > 1 for count in per_row.values()) < 2 or len(cells) < MIN_FILLED * possible:
        return False
    lines = [line for lines in cells.values() for line in lines]
    values = fmean(line.phrases[0].is_value for line in lines)
    if len(cells) < possible * (0.9 if values == 1 else 0.55 if values > 0.7 else 0):
        return False  # These are the bars of a chart, with their heights written in them.
    # Where figures stand side by side in one hole, the lines do not mark the columns, and white space must.
    crowded = sum(len(line.phrases) > 1 and line.phrases[-1].is_value for line in lines)
    return crowded < 0.2 * len(lines)


def _grid(cells: dict[_Hole, list[Line]]) -> Grid:
    bands = [list(band) for _, band in groupby(sorted(cells, key=_corner), lambda hole: hole[0].start)]
    whole = [
        [Placed([each for line in cells[hole] for each in line.phrases], *hole) for hole in band] for band in bands
    ]
    first_column = min(columns.start for _, columns in cells)
    header = whole[: count_header_rows(whole, first_column)]
    widen_names(header, first_column)
    placed: list[Placed] = []
    for number, holes in enumerate(bands):
        band = holes[0][0].start
        if number >= len(header) and _holds_many_rows([cells[hole] for hole in holes]):
            for cell in body_cells(_lines_across(holes, cells, first_column), band * _ROWS_PER_BAND):
                columns = range(cell.columns.start + first_column, cell.columns.stop + first_column)
                placed.append(Placed(cell.phrases, cell.rows, columns))
            continue
        for cell in whole[number]:
            placed.append(replace(cell, rows=range(band * _ROWS_PER_BAND, cell.rows.stop * _ROWS_PER_BAND)))
    return Grid(placed, whole[len(header)][0].rows.start * _ROWS_PER_BAND if header else 0)


def _corner(hole: _Hole) -> tuple[int, int]:
    return hole[0].start, hole[1].start


def _holds_many_rows(band: list[list[Line]]) -> bool:
    """Figures do not wrap, so several of them in each hole are rows that have no lines between them."""
    stacks = sum(sum(line.phrases[0].is_value for line in lines) > 1 for lines in band)
    return 2 * stacks >= len(band) > 1 and len(band[0]) > 1


def _lines_across(
    holes: list[_Hole], cells: dict[_Hole, list[Line]], first_column: int
) -> list[tuple[Line, list[tuple[Phrase, range]]]]:
    lines: list[tuple[Line, list[tuple[Phrase, range]]]] = []
    pieces = [(line, hole[1]) for hole in holes for line in cells[hole]]
    for line, columns in sorted(pieces, key=lambda piece: piece[0].top):
        if not lines or line.top - lines[-1][0].top > 0.5 * line.size:
            lines.append((line, []))
        place = range(columns.start - first_column, columns.stop - first_column)
        lines[-1][1].extend((phrase, place) for phrase in line.phrases)
    return lines
