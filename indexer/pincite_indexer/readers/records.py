"""JSON Lines: each record is a part of its own, written out as "field: value"."""

import json
from collections.abc import Iterator

from pincite_indexer.sources.encoding import decode
from pincite_indexer.types import File, Heading, Part, Unreadable


def read(file: File) -> Iterator[Part]:
    text, warning = decode(file.path)
    for number, line in enumerate(text.split("\n"), 1):
        if not (line := line.strip()):
            continue
        try:
            record = json.loads(line, strict=False)  # unlike orjson, it takes the NaN that Python itself writes
        except json.JSONDecodeError as error:
            raise Unreadable(
                f"line {number} is not JSON ({error.msg.removesuffix(' at')}); each line must be one whole record"
            ) from None
        title = record.get("title") if isinstance(record, dict) else None
        headings = (
            [Heading(0, 0, 1, " ".join(next(_fields(title, "")).split()))]
            if isinstance(title, str) and title.strip()
            else []
        )
        # One line of text, so that each of its chunks is placed at the record's line.
        fields = " ".join(" | ".join(_fields(record, "")).split())
        yield Part(fields, headings=headings, first_line=number, fresh=True, warning=warning)


def _fields(value: object, name: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(inner, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        if not (len(value) > 16 and all(isinstance(each, float) for each in value)):  # a vector says nothing as text
            for inner in value:
                yield from _fields(inner, name)
    elif value not in (None, ""):
        text = value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value)
        yield f"{name}: {text}" if name else text
