"""Reads JSON Lines. Each record becomes one part, written out as "field: value" pairs."""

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
            record = json.loads(line, strict=False)  # Unlike orjson, json accepts the NaN that Python writes.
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
        # The record stays on one line, so that each of its chunks cites the record's line number.
        fields = " ".join(" | ".join(_fields(record, "")).split())
        yield Part(fields, headings=headings, first_line=number, fresh=True, warning=warning)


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
        text = value.encode(errors="replace").decode() if isinstance(value, str) else json.dumps(value)
        yield f"{name}: {text}" if name else text
