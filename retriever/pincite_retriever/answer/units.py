"""A cell prints only digits. Its currency and its scale stand in its header, above its table, or atop its column."""

import re

from pincite_retriever.answer.figures import CURRENCY, SCALES, Figure, as_figure
from pincite_retriever.answer.grid import Grid, Row

_NAMES = "|".join(SCALES)
# A scale is stated as in "in millions", "(Millions)", "£m" or "$'000". That in "$5 million" belongs to its own figure.
_SCALE = re.compile(
    rf"(?i)(?<![\d.,] )(?<![\d.,])\b({_NAMES})s?\b|(?:[$€£¥]|\b(?:USD|EUR|GBP) ?)(m|bn|k)\b|(?:[$€£'’(]|\(1,)(000)s?\b"
)
_LETTERS = {"m": "million", "bn": "billion", "k": "thousand", "000": "thousand"}
_PERCENT = re.compile(r"(?i)%|\bper ?cent(age)?\b(?!s)")
_MONEY = re.compile(rf"{CURRENCY}(?! ?[\d(.])|(?i:\b(dollars|euros?)\b)")
_NOT_MONEY = re.compile(r"(?i)\b(shares|number|employees|units|days|in years|stores|ratio|(?<!long.)(?<!short.)term)\b")
_PER_UNIT = re.compile(r"(?i)\bper\b(?! ?cent)|\b(EPS|price|grant.date fair value)\b")
_NEVER_SCALED = re.compile(r"(?i)\b(ratio|rate|days|in years|employees|stores)\b")


def figure_of(grid: Grid, row: Row, column: int) -> Figure | None:
    if not (figure := as_figure(row.cells[column])) or figure.is_percent:
        return figure
    own = f"{row.cells[0]} {re.sub('(?i)except.*', '', grid.column(column))}"
    # A column shows its currency or percent sign on its first figure, and often on no other.
    column_cells = (as_figure(each.cells[column]) for each in grid.rows if column < len(each.cells))
    model = next((each for each in column_cells if each and (each.currency or each.is_percent)), figure)
    is_amount = figure.currency or abs(figure.number) >= 1000 or re.search(CURRENCY, row.line.text)
    if not is_amount and (_PERCENT.search(own) or (model.is_percent and grid.rows[0].line.text.count("%"))):
        return figure._replace(is_percent=True)
    around = [own, row.section, grid.header, grid.title, grid.hit.context]
    is_count = _NOT_MONEY.search(own) or re.search(r"(?i)\bshares\b", row.section)
    stated = next((found for text in around if (found := _MONEY.search(text))), None)
    named = {"d": "$", "e": "€"}.get(stated[0][0].lower(), stated[0]) if stated and stated[1] else stated and stated[0]
    currency = figure.currency or ("" if is_count else model.currency or named or "")
    is_per_unit = (
        _PER_UNIT.search(own) or (not is_count and _PER_UNIT.search(row.section))
    ) and "shares" not in own.lower()
    if is_per_unit or (not figure.currency and _NEVER_SCALED.search(own) and (is_count or abs(figure.number) < 100)):
        around = [row.cells[0]]
    elif is_count and re.search(r"(?i)except[^)]*\b(?<!per.)share\b(?!\))", " ".join(around)):
        around = [own, row.section]
    return figure._replace(currency=currency, scale=figure.scale or next(filter(None, map(_scale_in, around)), ""))


def with_unit(cell: str, figure: Figure | None) -> str:
    """The cell's digits as they are printed, with the unit that the table gives them."""
    printed = as_figure(cell)
    if figure is None or printed is None:
        return cell
    text = re.sub(r"(?<=[$€£¥(]) | (?=[%)])| ?\^.*|(?<=[\d%]) ?\(\w\)$", "", cell)
    unit = "%" * (figure.is_percent and not printed.is_percent) + f" {figure.scale}" * (figure.scale != printed.scale)
    return figure.currency * (not printed.currency) + text + unit


def _scale_in(text: str) -> str:
    found = _SCALE.search(text)
    return (found[1] or _LETTERS[(found[2] or found[3]).lower()]).lower() if found else ""
