"""Numbers are matched by their value, so 51217, 51,217 and $51,217.00 must all become the same term."""

import re
from functools import cache

# These languages write 51.217,5 where English writes 51,217.5.
_DECIMAL_COMMA = frozenset({"de", "fr", "es", "it", "pt", "nl", "sv", "da", "no", "fi", "hu", "ru"})
_OTHER_SEPARATORS = "'’\u00a0\u2009\u202f"  # The Swiss group digits by apostrophes, and typesetters by thin spaces.
POINT = "dot"  # A tokeniser splits at a full stop, so the term for 9.2 is "9dot2".


def with_values(text: str, language: str = "en") -> str:
    """Replaces each number that has separators by one word for its value."""
    return _pattern(language in _DECIMAL_COMMA).sub(_value, text)


@cache
def _pattern(has_decimal_comma: bool) -> re.Pattern[str]:
    group = f"[{'.' if has_decimal_comma else ','}{_OTHER_SEPARATORS}]"
    # A comma before one or two digits can only be a decimal comma, unless it is part of a list such as 1,2,3.
    point = "[.,]" if has_decimal_comma else r"(?:\.|,(?=\d\d?(?!\d|,\d)))"
    grouped = rf"\d{{0,2}}(?:{group}\d\d(?={group}))*(?:{group}\d{{3}})+(?!\d)"  # India writes 1,23,456.
    # The first digit comes before the look-behind, which lets the regex engine skip quickly to each digit.
    return re.compile(rf"([0-9](?<![0-9].)(?<![0-9][.,].)(?:{grouped}|\d*(?={point}\d)))(?:{point}(\d+))?")


def _value(number: re.Match[str]) -> str:
    whole, fraction = "".join(filter(str.isdecimal, number[1])), (number[2] or "").rstrip("0")
    return f" {whole}{POINT}{fraction} " if fraction else f" {whole} "
