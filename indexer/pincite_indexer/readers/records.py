"""Reads JSON Lines. Each record becomes one part, written out as "field: value" pairs."""

import json
import re
from collections.abc import Iterator

from pincite_indexer.sources.encoding import decode, without_control_codes
from pincite_indexer.types import File, Heading, Part

MAX_NAMED_LINES = 10
# A long run with no capital or no small letter is something else, such as a number or a DNA sequence.
_BASE64 = re.compile(
    r"(?<![A-Za-z0-9+/])(?=[A-Z0-9+/]*[a-z])(?=[a-z0-9+/]*[A-Z])[A-Za-z0-9+/]{200,}=*|(?<=;base64,)[A-Za-z0-9+/]+=*"
)


def read(file: File) -> Iterator[Part]:
    text, warning = decode(file.path)
    bad_lines = []
    for number, line in enumerate(text.split("\n"), 1):
        if not (line := line.strip()):
            continue
        try:
            record = json.loads(line, strict=False)  # Unlike orjson, json accepts the NaN that Python writes.
            # The record stays on one line, so that each of its chunks cites the record's line number.
            fields = " ".join(readable(" | ".join(_fields(record, ""))).split())
        except ValueError, RecursionError:
            bad_lines.append(number)
            continue
        title = record.get("title") if isinstance(record, dict) else None
        title = " ".join(readable(title).split()) if isinstance(title, str) else ""
        headings = [Heading(0, 0, 1, title)] if title else []
        yield Part(fields, headings=headings, first_line=number, fresh=True, warning=warning)
    if bad_lines:
        yield Part("", warning=f"{_named(bad_lines)} not read; each line must be one whole record")


def readable(text: str) -> str:
    """Removes what a data file's values may hold but no search could match, such as a picture written as Base64."""
    text = text.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair, which UTF-8 cannot store.
    return _BASE64.sub("", without_control_codes(text))


def _named(lines: list[int]) -> str:
    more = f" and {len(lines) - MAX_NAMED_LINES:,} more" if len(lines) > MAX_NAMED_LINES else ""
    numbers = ", ".join(map(str, lines[:MAX_NAMED_LINES]))
    return f"lines {numbers}{more} are not JSON, and were" if len(lines) > 1 else f"line {numbers} is not JSON, and was"


def _fields(value: object, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        # A long list of floats is an embedding, which is useless as text.
        if not (len(value) > 16 and all(isinstance(each, float) for each in value)):
            for inner in value:
                yield from _fields(inner, name)
    elif value not in (None, ""):
        text = value if isinstance(value, str) else json.dumps(value)
        yield f"{name}: {text}" if name else text
