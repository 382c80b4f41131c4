"""A document's metadata: named values, such as its tenant or its year, which a search can filter on."""

from collections.abc import Mapping, Sequence
from datetime import date

import orjson

from pincite_gateway.arguments import check_type
from pincite_gateway.errors import InvalidRequest

Value = str | int | float | bool
Metadata = dict[str, Value | list[Value]]
# A caller may also give a date, which is kept as ISO text, and None, which leaves the key without a value.
GivenMetadata = Mapping[str, Value | date | Sequence[Value | date] | None]


def items_of(value: object) -> list[object]:
    """The items of a list. Any other value counts as a list of one."""
    return list(value) if isinstance(value, list | tuple) else [value]


def is_value(value: object) -> bool:
    """Whether metadata can hold this, either as a single value or as a list of them."""
    return all(isinstance(item, Value | date) for item in items_of(value))


def check_metadata(metadata: GivenMetadata) -> None:
    check_type("metadata", metadata, Mapping, "a dict")
    for key, value in metadata.items():
        if not (isinstance(key, str) and (value is None or is_value(value))):
            message = f"The metadata {key!r} must be a text, a number, a date, true or false, or a list of those."
            raise InvalidRequest(message, param="metadata")
    try:
        orjson.dumps(dict(metadata))
    except TypeError:
        message = "The metadata is not valid Unicode, or has a number that is too large. Give that value as plain text."
        raise InvalidRequest(message, param="metadata") from None


def merged(*layers: GivenMetadata) -> str | None:
    """The JSON of all these layers, of which a later one overrides an earlier one. It is None if no key has a value."""
    latest = {key: value for layer in layers for key, value in layer.items()}
    kept = {key: value for key, value in latest.items() if value is not None}
    return orjson.dumps(kept).decode() if kept else None


def from_json(text: str | None) -> Metadata:
    metadata: Metadata = orjson.loads(text) if text else {}
    return metadata
