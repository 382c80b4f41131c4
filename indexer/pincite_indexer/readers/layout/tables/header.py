"""Reads the header of an unruled table, in which a name may wrap, or stand over several columns."""

import re

from pincite_indexer.readers.caption_labels import caption_kind
from pincite_indexer.readers.layout.tables.columns import Columns
from pincite_indexer.readers.layout.tables.grid import Placed
from pincite_indexer.readers.layout.tables.phrases import Line, Phrase
from pincite_indexer.readers.layout.tables.rules import Rules, between

MAX_HEADER_LINES = 8
_SECTION = re.compile(r"[A-Z][^.]{,50}")
_UNITS = re.compile(r"(?i)\(.*\b(thousands|millions|billions|unaudited)\b")
_NUMBERED_PART = re.compile(r"(?i)(note|item)\s+[A-Z]{0,3}[-.]?\d")


def lines_above(lines: list[Line], below: Line, columns: Columns, rules: Rules) -> tuple[list[Line], list[Line]]:
    """Takes from the end of `lines` the header, and the labels between it and the first row of values."""
    header: list[Line] = []
    labels: list[Line] = []
    pending: list[Line] = []
    first, second = columns.each[:2]
    centre = (first.left + columns.each[-1].right) / 2
    for line in reversed(lines[-MAX_HEADER_LINES - 3 :]):
        lead = line.phrases[0]
        is_alone = len(line.phrases) == 1
        is_numbered = caption_kind(lead.text) or _NUMBERED_PART.match(lead.text)
        if below.top - line.bottom > (1.6 if header else 3) * below.size or is_numbered:
            break
        is_title = is_alone and lead.left < second.left - line.size and abs(lead.middle - centre) < 2 * line.size
        reach = second.left if len(lead.words) < 12 else first.right
        is_prose = lead.left < (first.left + first.right) / 2 and lead.right > reach + 2 * line.size
        is_data = lead.left < first.right and any(each.is_value for each in line.phrases[1:])
        borders = between(rules.level, line.bottom - 0.2 * line.size, below.top + 0.2 * below.size)
        is_outside = is_alone and any(rule.reaches(first.left) and rule.reaches(second.right) for rule in borders)
        is_caption = is_title or (is_outside and lead.left < second.left)
        if is_prose or is_data or (header and is_caption) or line.size > 1.35 * below.size:
            break
        if is_alone and lead.right < second.left and lead.left < first.right:
            pending.append(line)
            if len(pending) > (1 if header else 3):
                break
        else:
            if header and pending and pending[0].top - line.bottom > 0.5 * line.size:
                break
            (header if header else labels).extend(pending)
            header.append(line)
            pending = []
        below = line
    if not header:  # A table that goes on from the page before may begin with a section's name.
        labels = [line for line in pending[:1] if _SECTION.fullmatch(line.phrases[0].text)]
    return header[::-1], labels[::-1]


def header_cells(lines: list[Line], columns: Columns, rules: Rules) -> list[Placed]:
    cells: list[Placed] = []
    for number, line in enumerate(lines, 1):
        phrases = list(columns.split(line))
        below = [list(columns.split(lower)) for lower in lines[number:]]
        taken = 0
        for phrase in phrases:
            covered = _covered(phrase, phrases, below, columns, rules)
            covered = range(min(max(covered.start, taken), covered.stop - 1), covered.stop)
            taken = covered.stop
            above = [cell for cell in cells if cell.columns.start < covered.stop and covered.start < cell.columns.stop]
            nearest = max(above, key=lambda cell: cell.rows.start, default=None)
            if nearest and nearest.columns == covered:
                nearest.phrases.append(phrase)
            else:
                row = nearest.rows.stop if nearest else 0
                cells.append(Placed([phrase], range(row, row + 1), covered))
    # A name with no other below it reaches down to the body.
    height = max((cell.rows.stop for cell in cells), default=0)
    for cell in cells:
        lower = (other for other in cells if other.rows.start > cell.rows.start)
        if not any(set(other.columns) & set(cell.columns) for other in lower):
            cell.rows = range(cell.rows.start, height)
    return cells


def _covered(phrase: Phrase, line: list[Phrase], below: list[list[Phrase]], columns: Columns, rules: Rules) -> range:
    """The columns that a name applies to: those that its underline covers, or those that it is centred over."""
    own, is_lowest = columns.place(phrase), not below
    others = [other for other in line if other is not phrase]
    if own.stop == 1:
        return own
    for rule in between(rules.level, phrase.bottom - 0.3 * phrase.size, phrase.bottom + 0.8 * phrase.size):
        if rule.reaches(phrase.left) and rule.reaches(phrase.right):
            under = columns.under(rule.start + phrase.size / 2, rule.end - phrase.size / 2)
            is_own = under and under.start and not any(rule.reaches(other.middle) for other in others)
            if is_own and (len(under) > 1 or is_lowest or rule.end - rule.start > phrase.right - phrase.left + 2):
                return under
    is_lone = len(phrase.words) > 1 and all(columns.place(other).stop == 1 for other in others)
    years = sorted(
        {column for lower in below for each in lower if each.has_year for column in columns.place(each)} - {0}
    )
    if is_lone and own.start in years[: 3 if len(years) < 4 else -1]:
        return range(years[0], years[-1] + 1)  # It is "Year ended June 30", or the like.
    if below and not phrase.has_year and (rest := _rest_of_name(phrase, below[0])) and not is_lone:
        return _covered(rest, below[0], below[1:], columns, rules)
    is_in_gutter = not columns.under(phrase.middle, phrase.middle)
    may_span = not is_lowest and (is_in_gutter or phrase.is_year or (is_lone and len(phrase.words) > 2))
    if len(own) == 1 and not (may_span or (is_lone and _UNITS.match(phrase.text))):
        return own
    low = max([1, *(columns.place(other).stop for other in others if other.left < phrase.left)])
    high = min([len(columns.each), *(columns.place(other).start for other in others if other.left > phrase.left)])
    centred = (
        range(start, stop)
        for start in range(low, max(own.start, 1) + 1)
        for stop in range(own.stop, high + 1)
        if abs((columns.each[start].left + columns.each[stop - 1].right) / 2 - phrase.middle) < 1.5 * phrase.size
    )
    return max(centred, key=len, default=own)


def _rest_of_name(phrase: Phrase, below: list[Phrase]) -> Phrase | None:
    """A wrapped name goes on in the one phrase that is just below it, and is aligned with it."""
    under = [each for each in below if each.left < phrase.right and phrase.left < each.right]
    if len(under) != 1 or under[0].has_year or under[0].top - phrase.bottom > 0.4 * phrase.size:
        return None
    offset = min(abs(under[0].middle - phrase.middle), abs(under[0].right - phrase.right))
    return under[0] if offset < 0.3 * phrase.size else None
