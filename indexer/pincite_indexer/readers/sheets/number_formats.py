"""Shows a number as its cell does: 0.925 in the format "0.0%" is 92.5%. ECMA-376, 18.8.31, defines the formats."""

import operator
import re
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from functools import lru_cache

from pincite_indexer.readers.sheets.dates import FIELD, date_formatter

Formatter = Callable[[float], str]

# A file gives only the number of a built-in format. Where the reader's country decides how it looks, a date is
# written as ISO 8601, and money has no currency sign.
BUILT_IN = {
    **dict(enumerate(["General", "0", "0.00", "#,##0", "#,##0.00"])),
    **dict(enumerate(["0%", "0.00%", "0.00E+00", "# ?/?", "# ??/??"], start=9)),
    **dict(enumerate(["d-mmm-yy", "d-mmm", "mmm-yy", "h:mm AM/PM", "h:mm:ss AM/PM"], start=15)),
    **dict(enumerate(["mm:ss", "[h]:mm:ss", "mm:ss.0", "##0.0E+0"], start=45)),
    22: "yyyy-mm-dd hh:mm",
    **dict.fromkeys([14, *range(27, 32), 36, *range(50, 59)], "yyyy-mm-dd"),
    **dict.fromkeys([20, 32, 34], "h:mm"),
    **dict.fromkeys([21, 33, 35], "h:mm:ss"),
    **dict.fromkeys([5, 6, 37, 38, 41, 42], "#,##0;(#,##0)"),
    **dict.fromkeys([7, 8, 39, 40, 43, 44], "#,##0.00;(#,##0.00)"),
}
_TOKEN = re.compile(rf'(?is)"[^"]*"|[\\_*].|general|e[+-]|{FIELD.pattern.removeprefix("(?i)")}|\[[^\]]*\]|.')
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=) *(-?\d*\.?\d+)\]")
_COMPARE = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "<>": operator.ne,
}
_DIGITS = ("0", "#", "?")
_EXACT = Context(prec=400, rounding=ROUND_HALF_UP)  # A spreadsheet rounds 2.5 up, and Python's floats round it down.


@lru_cache(maxsize=1024)
def formatter(code: str, is_1904: bool = False) -> Formatter:
    """Returns the function that shows numbers in this format. Old Mac workbooks count their days from 1904."""
    sections: list[list[str]] = [[]]  # The sections are for positive numbers, negative numbers, zero and text.
    for token in _TOKEN.findall(code or "General"):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    sections = [tokens for tokens in sections[:3] if "@" not in tokens] or [["General"]]
    if sections == [["General"]]:
        return _general
    defaults = [[], [(">=", "0"), ("<", "0")], [(">", "0"), ("<", "0")]][len(sections) - 1]
    if len(sections) == 2 and _CONDITION.search(code):  # The second section then takes all that the first leaves.
        defaults.pop()
    choices = []
    for index, tokens in enumerate(sections):
        own = next((found.groups() for token in tokens if (found := _CONDITION.fullmatch(token))), None)
        sign, limit = own or (defaults[index] if index < len(defaults) else (">=", "-inf"))
        # A section that is only for negative numbers shows their sign in its own way, such as with brackets.
        has_sign = sign in ("<", "<=") and float(limit) <= 0
        choices.append((_COMPARE[sign], float(limit), _section(tokens, has_sign, is_1904)))

    def show(value: float) -> str:
        try:
            for compare, limit, section in choices:
                if compare(value, limit):
                    return " ".join(section(value).split()) or (_general(value) if value else "")
        except ArithmeticError, ValueError:  # The number is too large to be a date, or is infinite.
            pass
        return _general(value)

    return show


def _general(value: float) -> str:
    return f"{value:.15g}"  # A spreadsheet keeps 15 digits, so 42.0 becomes 42 and 0.1 + 0.2 becomes 0.3.


def _literal(token: str) -> str:
    if token[0] == "[":  # Of all that brackets hold, only a currency is shown: "[$€-407]" is a euro sign.
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if len(token) > 1 and token[0] in '"\\_*':  # "_" and "*" only pad a cell.
        return {'"': token[1:-1], "\\": token[1]}.get(token[0], "")
    return token


def _section(tokens: list[str], has_sign: bool, is_1904: bool) -> Formatter:
    places = [index for index, token in enumerate(tokens) if token in _DIGITS or token.lower() == "general"]
    # Some programs write a unit with no quotes, as in "0 days", so a date has no digits before its first field.
    if any(map(FIELD.fullmatch, tokens[: places[0]] if places else tokens)):
        return date_formatter(tokens, _literal, is_1904)
    if not places:
        return lambda _: "".join(map(_literal, tokens))
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    while end < len(tokens) and (tokens[end] in (",", "/") or tokens[end].isdigit()):
        end += 1
    before, after = ("".join(map(_literal, side)) for side in (tokens[:start], tokens[end:]))
    digits, scale = _number(tokens[start:end]), 100 ** tokens.count("%")
    # Colour is lost here, so a number that only its colour shows to be negative gets a minus sign.
    has_sign = has_sign and not ("[red]" in map(str.lower, tokens) and not re.search(r"[-−(▲△]|CR|DR", before + after))

    def show(value: float) -> str:
        text = digits(abs(value) * scale)
        return f"{'-' if value < 0 and not has_sign and text.strip('0.,') else ''}{before}{text}{after}"

    return show


def _number(tokens: list[str]) -> Formatter:
    """Returns the function that writes a positive number into a format's digits."""
    code = "".join(tokens)
    if "general" in code.lower():
        return _general
    if fraction := re.fullmatch(r"(.*[0#?].*[^0#?])?[0#?]+/([1-9]\d*|[0#?]+)", code):
        return lambda value: _fraction(value, bool(fraction[1]), fraction[2])
    if power := re.fullmatch(r"(?i)([0#?]*)\.?([0#?]*)e[+-]([0#?]+)", code):
        return lambda value: _scientific(value, len(power[1]) or 1, len(power[2]), len(power[3]))
    return _decimal(tokens)


def _fraction(value: float, is_mixed: bool, below: str) -> str:
    if below[0] in _DIGITS:
        top, bottom = Fraction(value).limit_denominator(10 ** len(below) - 1).as_integer_ratio()
    else:
        top, bottom = int(value * int(below) + 0.5), int(below)
    if not is_mixed:
        return f"{top}/{bottom}"
    whole, top = divmod(top, bottom)
    return f"{whole or ''} {top}/{bottom}".lstrip() if top else str(whole)


def _scientific(value: float, step: int, decimals: int, width: int) -> str:
    exponent = int(f"{value:.{decimals + step - 1}e}".partition("e")[2]) // step * step
    shown = f"{value / 10.0**exponent:.{decimals}f}E{exponent:+0{width + 1}}"
    # A long whole number, such as a bar code, is often shown so by accident, and must still be found by its digits.
    return f"{shown} ({value:.0f})" if 1e9 <= value < 1e15 and value % 1 == 0 and float(shown) != value else shown


def _decimal(tokens: list[str]) -> Formatter:
    thousands = 0
    while tokens[-1] == ",":  # Each comma after the digits divides the number by a thousand.
        tokens, thousands = tokens[:-1], thousands + 1
    point = tokens.index(".") if "." in tokens else len(tokens)
    whole, decimals = [token for token in tokens[:point] if token != ","], tokens[point + 1 :]
    unit, least_decimals = Decimal(1).scaleb(-sum(map(_DIGITS.__contains__, decimals))), decimals.count("0")
    style, least_digits = ",f" if "," in tokens[:point] else "f", whole.count("0")
    is_pattern = any(token not in _DIGITS for token in whole)

    def show(value: float) -> str:
        number = _EXACT.quantize(Decimal(_general(value / 1000**thousands)), unit)
        left, _, right = format(number, "f" if is_pattern else style).partition(".")
        left, right = left.lstrip("0").zfill(least_digits), right.rstrip("0").ljust(least_decimals, "0")
        return (_into(whole, left) if is_pattern else left) + (right and f".{right}")

    return show


def _into(pattern: list[str], digits: str) -> str:
    """Writes digits into a pattern such as "000-0000", from the right. Its first place takes all that are left."""
    left, texts = list(digits), []
    for token in reversed(pattern):
        texts.append((left.pop() if left else "") if token in _DIGITS else _literal(token))
    return "".join([*left, *reversed(texts)])
