"""Reads figures and years as documents print them."""

import re
from decimal import Decimal
from typing import NamedTuple

SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SHORT_SCALES = {"k": "thousand", "m": "million", "mn": "million", "mm": "million", "b": "billion", "bn": "billion"}
CURRENCY = r"(?:[A-Z]{1,2}\$|[$€£¥₹]|USD|EUR|GBP|RMB|CHF|JPY|INR)"
_FIGURE = re.compile(
    rf"""(?<![\w.])(?P<open>\()?(?P<minus>[-−–](?=[$€£¥\d]))?(?P<currency>{CURRENCY})?\ ?(?P<inner>\(|[-−])?
    (?P<digits>\d{{1,3}}(?:,\d{{3}})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+)(?![\d]|[.,]\d)(?P<close>\ ?\))?
    (?:\ ?(?P<percent>%|per\ ?cent\b)|\s(?P<scale>(?i:{"|".join(SCALES)}))s?\b|(?P<letters>(?i:bn|mn|mm|[kmb]))\b)?""",
    re.VERBOSE,
)
# A year may be written FY19 or F19. One inside a date such as 2024-03-31 is part of that date.
YEAR = re.compile(r"(?<![\d$€£.,])((?:19|20)\d\d)(?!\d|[,.]\d{1,3}\b|-\d\d-)|\b(?:FY ?|F)'?([0-4]\d)\b")


class Figure(NamedTuple):
    number: Decimal  # It is negative if it is printed in brackets. Its exponent tells how exactly it is printed.
    currency: str = ""
    scale: str = ""
    is_percent: bool = False

    @property
    def value(self) -> Decimal:
        return self.number * SCALES.get(self.scale, 1)

    def __str__(self) -> str:
        sign, unit = "-" * (self.number < 0), "%" if self.is_percent else f" {self.scale}".rstrip()
        return f"{sign}{self.currency}{abs(self.number):,f}{unit}"


def figures_in(text: str) -> list[tuple[Figure, int, int]]:
    """Each figure in a text, with its start and end. Years are not figures."""
    years = {year.span(1) for year in YEAR.finditer(text)}
    found = (each for each in _FIGURE.finditer(text) if each.span("digits") not in years or each["scale"])
    return [(_figure(each), each.end() - len(each[0].lstrip()), each.end()) for each in found]


def as_figure(cell: str) -> Figure | None:
    """The figure that a cell holds, if it holds no more than that, a short unit and a footnote's mark."""
    found = _FIGURE.match(cell)
    return (
        _figure(found)
        if found and re.fullmatch(r"\)? ?[^\W\d]{0,6}\)?\*?(?: ?\^?\(\w\)|\^\w+)?", cell[found.end() :])
        else None
    )


def mean(numbers: list[Decimal]) -> Decimal:
    """The mean, to at most two decimal places."""
    exact = sum(numbers, Decimal()) / len(numbers)
    return exact if exact == round(exact, 2) else round(exact, 2)


def years_in(text: str) -> list[int]:
    return list(dict.fromkeys(int(full or f"20{short}") for full, short in YEAR.findall(text)))


def _figure(found: re.Match[str]) -> Figure:
    is_negative = (
        found["minus"] or found["inner"] or (found["open"] and found.string[found.end("digits") :][:3].count(")"))
    )
    number = Decimal("-" * bool(is_negative) + found["digits"].replace(",", ""))
    scale = (found["scale"] or "").lower() or _SHORT_SCALES.get((found["letters"] or "").lower(), "")
    return Figure(number, found["currency"] or "", scale, bool(found["percent"]))
