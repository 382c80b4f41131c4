"""Shows a date or a time by its format. A spreadsheet stores either one as a number of days."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

# These are written out, because the names that Python gives depend on the machine's language.
_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]
_FIELDS = {
    "y": "{0.year}",  # The year is always written in full, so that it can be searched for.
    "yy": "{0.year}",
    "yyy": "{0.year}",
    "yyyy": "{0.year}",
    "m": "{0.month}",
    "mm": "{0.month:02}",
    "mmm": "{month:.3}",
    "mmmm": "{month}",
    "mmmmm": "{month:.1}",
    "d": "{0.day}",
    "dd": "{0.day:02}",
    "ddd": "{day:.3}",
    "dddd": "{day}",
    "h": "{hour}",
    "hh": "{hour:02}",
    "s": "{0.second}",
    "ss": "{0.second:02}",
    "am/pm": "{half}",
    "a/p": "{half:.1}",
}
_ELAPSED = {"h": "{hours}", "m": "{minutes}", "s": "{seconds}"}  # A unit in brackets counts on past 24 or 60.
FIELD = re.compile(r"(?i)y+|m+|d+|h+|s+|am/pm|a/p|\[(?:h+|m+|s+)\]")


def date_formatter(tokens: list[str], literal: Callable[[str], str], is_1904: bool) -> Callable[[float], str]:
    """`tokens` are the pieces of a format such as "d mmm yyyy", and `literal` gives the text of any but a field."""
    fields = [token.lower() if FIELD.fullmatch(token) else "" for token in tokens]
    template, decimals = "", 0
    for index, (token, field) in enumerate(zip(tokens, fields, strict=True)):
        before, after = "".join(fields[:index]).rstrip("]")[-1:], "".join(fields[index + 1 :])[:1]
        if field in ("m", "mm") and (before == "h" or after == "s"):  # Beside hours or seconds, "m" means minutes.
            template += "{0.minute:02}" if field == "mm" else "{0.minute}"
        elif field:
            template += _ELAPSED[field[1]] if field[0] == "[" else _FIELDS.get(field) or _FIELDS.get(field[:4], "")
        elif token == "0" and before == "s" and decimals < 3:
            template, decimals = f"{template}{{fraction[{decimals}]}}", decimals + 1
        else:
            template += literal(token).replace("{", "{{").replace("}", "}}")
    if {"d", "dd"} & {*fields} and not any(field.startswith("y") for field in fields):
        template += " ({0.year})"
    has_halves = "am/pm" in fields or "a/p" in fields
    is_duration = any(field.startswith("[") for field in fields)

    def show(days: float) -> str:
        seconds = round((abs(days) if is_duration else days) * 86_400, decimals)
        # Excel counts a 29 February 1900, which never was, so the days before it start one day later.
        epoch = datetime(1904, 1, 1) if is_1904 else datetime(1899, 12, 31 if 0 <= days < 60 else 30)
        moment = epoch + timedelta(seconds=seconds)
        return ("-" if is_duration and days < 0 else "") + template.format(
            moment,
            month=_MONTHS[moment.month - 1],
            day=_DAYS[moment.weekday()],
            hour=(moment.hour % 12 or 12) if has_halves else moment.hour,
            half="AM" if moment.hour < 12 else "PM",
            fraction=f"{moment.microsecond:06}",
            hours=int(seconds // 3600),
            minutes=int(seconds // 60),
            seconds=int(seconds),
        )

    return show
