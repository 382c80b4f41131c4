"""Tells tables from what is set out like them: code listings, lists, contents pages, charts and columns of prose."""

import math
import re
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from operator import attrgetter
from statistics import median_low

from pincite_indexer.readers.layout.tables.columns import Columns
from pincite_indexer.readers.layout.tables.phrases import Line, Phrase, is_figure
from pincite_indexer.readers.layout.types import Strip
from pincite_indexer.tables import Table
from pincite_indexer.types import Word

PROSE_CHARACTERS = 30
MIN_TICKS = 4
_MARKER = re.compile(r"[^\w\s]|o|\(?\w{1,3}[.)]|\[\w+\]")
_BULLET = re.compile(r"[•·▪◦●■\ue000-\uf8ff]|\d\d?\.")
_CODE = re.compile(r"/\*|// |#+ (?!of )[a-z]{1,20} |> [a-z]")  # These begin a comment or a prompt.
# This is the name of a column of page numbers, or the page number of a preface or an appendix.
_PAGE = re.compile(r"(?i)\b(pages?|pg|seite|p[aá]g(ina)?|blz|contents)\b|^(pp?\.|[ivx]+|([A-Z]-?)?\d{1,3})$|[页頁]")
_TICK = re.compile(r"[$€£¥(]?(?!(?:19|20)(?!00)\d\d$)(-?\d[\d,]*(?:\.\d+)?)[%)]?")  # A year is not a tick.
_WORD = re.compile(r"[A-Za-z]\S*")
_ZEROS = str.maketrans("123456789", "0" * 9)
_FIGURES = re.compile(r"\d \$? ?[\d.,]*\d \$? ?[\d.,]*\d\)?$")


def cell_like(strips: list[Strip]) -> list[Strip]:
    """A quick test that spares most pages the search: it returns the strips that stand to the right of another."""
    found = []
    for one, other in pairwise(sorted(strips, key=attrgetter("bottom"))):
        if other.top < one.bottom - 0.3 * one.size:
            left, right = (one, other) if one.left < other.left else (other, one)
            if _may_be_cells(left, right):
                found.append(right)
    # Figures that are close together, or that have leader dots before them, come as one strip.
    found += [strip for strip in strips if strip.text[-1].isdigit() and _FIGURES.search(strip.text[-30:])]
    return found if len({round(strip.bottom) for strip in found}) > 1 else []


def may_be_unruled(cells: list[Strip], strips: list[Strip]) -> bool:
    """Without borders, two columns of words are a list of definitions. A table needs figures or a third column."""
    if any(is_figure(cell.words[-1][4]) for cell in cells):
        return True
    return len(cells) > 3 and sum(sum(map(cell.level_with, strips)) > 2 for cell in cells) > 3


def _may_be_cells(left: Strip, right: Strip) -> bool:
    # The spaces of justified prose may be stretched to more than a font size.
    least_gap = 0.4 if is_figure(right.text) else 1.6
    return not (
        right.left - left.right < least_gap * left.size
        or _MARKER.fullmatch(left.text)
        or ". . . ." in right.text
        or (". . . ." in left.text and left.text[-1] != ".")
        or _CODE.match(right.text)
        or _is_monospaced(left.words + right.words)
    )


def _is_monospaced(words: Iterable[Word]) -> bool:
    """Digits and Chinese characters have one width in any font, so only words of different shapes are evidence."""
    shapes = {word[4].translate(_ZEROS): _pitch(word) for word in words if word[4].isascii()}
    if len(set(map(len, shapes))) < 2 or not "".join(shapes).strip("0$"):
        return False
    usual = median_low(shapes.values())
    return sum(abs(width - usual) < 0.03 * usual for width in shapes.values()) > 0.8 * len(shapes)


def is_code(rows: list[Line], header: list[Line], page: list[Line]) -> bool:
    """Code has comments or fixed-width type. On a typewritten page, that type is no sign of code."""
    if any(_CODE.match(phrase.text) for line in header + rows for phrase in line.phrases):
        return True
    worded = [line for line in page if len(_WORD.findall(" ".join(each.text for each in line.phrases))) > 2]
    fixed = [line for line in worded if _is_monospaced(line.words)]
    if len(fixed) > 0.9 * len(worded):
        return not any(_is_sentence(line) for line in fixed)
    # Figures alone do not show their type, but they have the same pitch as the code around them.
    pitches = {round(_pitch(word), 2) for line in fixed for word in line.words}
    parts = ([word for line in lines for word in line.words] for lines in (rows, header))
    return any(
        (len(words) > 2 and _is_monospaced(words))  # Two words may have the same pitch by chance.
        or sum(round(_pitch(word), 2) in pitches for word in words) > 0.8 * len(words)
        for words in parts
    )


def _is_sentence(line: Line) -> bool:
    return len(line.phrases) == 1 and sum(word[4].isalpha() for word in line.words) > max(5, 0.7 * len(line.words))


def _pitch(word: Word) -> float:
    return (word[2] - word[0]) / len(word[4])


def text_columns(strips: list[Strip]) -> list[tuple[float, float]]:
    """The left and right edges of the whole page, and then of each side, if the page has two columns of prose."""
    whole = [(-math.inf, math.inf)]
    left, right = min(strip.left for strip in strips), max(strip.right for strip in strips)
    width = right - left
    prose = [each for each in strips if len(each.text) >= PROSE_CHARACTERS and each.right - each.left < 0.55 * width]
    starts = [each.left for each in prose if each.left > left + 0.45 * width]
    ends = [each.right for each in prose if each.text[0].islower() and each.right < left + 0.55 * width]
    if max(len(starts), len(ends)) < 5:
        return whole
    gutter = min(starts) - 2 if len(starts) >= 5 else max(ends) + 2
    return [*whole, (-math.inf, gutter), (gutter, math.inf)]


def is_list(columns: Columns) -> bool:
    is_numbered = all(_MARKER.fullmatch(phrase.text) for phrase in columns.each[0].phrases)
    has_bullets = any(all(_BULLET.fullmatch(each.text) for each in column.phrases) for column in columns.each)
    return (is_numbered or has_bullets) and len(columns.each) < 4


def has_prose(lines: list[Line]) -> bool:
    """Whether sentences run down either side of the lines, as they do in a column of text beside a chart."""
    left = sum(_is_running(line.phrases[0]) for line in lines)
    right = sum(_is_running(line.phrases[-1]) for line in lines if len(line.phrases) > 1)
    return left > len(lines) / 2 or right > len(lines) / 3  # On the left, wrapped labels look much the same.


def _is_running(phrase: Phrase) -> bool:
    return len(phrase.words) > 2 and phrase.text[:1].islower()


def is_contents(columns: Columns, header: list[Line]) -> bool:
    """A contents page has titles, perhaps after their numbers, and then page numbers that never fall.

    A table's figures may only rise as well, but its header then names them as something other than pages.
    """
    *titles, last = columns.each
    names = [name for line in header for name in line.phrases[1:] if name.left < last.right and last.left < name.right]
    if names and not any(_PAGE.search(phrase.text) for line in header for phrase in line.phrases[-1:]):
        return False
    pages = [phrase.text for phrase in sorted(last.phrases, key=lambda phrase: phrase.top)]
    if len(titles) > 2 or any(phrase.is_value for phrase in titles[-1].phrases):
        return False
    numbers = [int(page) for page in pages if page.isdecimal() and len(page) < 5]
    return len(numbers) > 0.8 * len(pages) and numbers == sorted(numbers)


def is_chart(table: Table) -> bool:
    """A chart has an upright axis, and its other labels do not line up with the ticks, which leaves cells empty."""
    rows = [row for row in table.grid if any(row[1:]) or _TICK.fullmatch(row[0])]  # A section's name is left out.
    filled = sum(bool(text) for row in rows for text in row)
    return filled < 0.8 * len(rows) * table.width and any(map(_is_axis, zip(*rows, strict=True)))


def _is_axis(column: Iterable[str]) -> bool:
    """The ticks of an axis fall in equal steps. Steps of one are more often ranks or scores."""
    found = (_TICK.fullmatch(word) for text in column for word in text.split())
    ticks = [float(tick[1].replace(",", "")) for tick in found if tick]
    steps = Counter(round(upper - lower, 6) for upper, lower in pairwise(ticks))
    return any(0 < step != 1 and count >= max(MIN_TICKS - 1, 0.7 * steps.total()) for step, count in steps.items())
