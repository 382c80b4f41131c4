"""Tests a document's metadata against a filter's values, lists and ranges. The operators are MongoDB's."""

import json
import math
import operator
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import UTC, date, datetime
from typing import Any

from pincite_gateway.arguments import check_type
from pincite_gateway.errors import InvalidRequest
from pincite_indexer.metadata import Metadata, is_value, items_of

Test = Callable[[object], bool]

BOUNDS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}
OPERATORS = [*BOUNDS, "$in", "$ne"]
_NUMBER = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")


def metadata_matcher(conditions: Mapping[str, Any]) -> Callable[[Metadata], bool]:
    """A test that every key meets its condition. It raises `InvalidRequest` for a condition that means nothing."""
    check_type("metadata", conditions, Mapping, "a dict")
    tests = {key: _key_test(key, condition) for key, condition in conditions.items()}
    return lambda metadata: all(test(metadata.get(key)) for key, test in tests.items())


def _key_test(key: str, condition: object) -> Test:
    check_type("metadata", key, str, "keyed by texts")
    operands = condition if isinstance(condition, Mapping) else {"$in": condition}
    if not operands or any(name not in OPERATORS for name in operands):
        raise _refusal(key, f"must use the operators {', '.join(OPERATORS)}, and it has {list(operands) or 'none'}")
    if not all(map(is_value, operands.values())):
        raise _refusal(key, "must be given a text, a number, a date, true or false, or a list of those")
    tests = [_bound_test(key, name, bound) for name, bound in operands.items() if name in BOUNDS]
    if "$in" in operands:
        tests.append(_any_of(operands["$in"]))
    is_unwanted = _any_of(operands.get("$ne", []))

    def passes(stored: object) -> bool:
        items = [] if stored is None else items_of(stored)
        # One item of a list must meet all the bounds by itself, and no item may be one that `$ne` rules out.
        is_wanted = not tests or any(all(test(item) for test in tests) for item in items)
        return is_wanted and not any(map(is_unwanted, items))

    return passes


def _any_of(values: object) -> Test:
    wanted = {spelling for value in items_of(values) for spelling in _spellings(value)}
    return lambda item: not wanted.isdisjoint(_spellings(item))


def _spellings(value: object) -> list[str]:
    """Values are compared as text, so that `--where year=2024` matches the number 2024, and "007" does not match 7."""
    if isinstance(value, str):
        return [value]
    if isinstance(value, date):
        return [value.isoformat()]
    return [json.dumps(value), *([str(int(value))] if isinstance(value, float) and value.is_integer() else [])]


def _bound_test(key: str, name: str, bound: object) -> Test:
    """A value that is not of the bound's kind, such as a word where the bound is a number, is outside the range."""
    read: Callable[[object], Any]
    if isinstance(bound, date):
        bound = bound.isoformat()
    # A bound with no time of day stands for that whole day, so only the days are compared.
    for read in (_number, _day if _DAY.fullmatch(str(bound)) else _moment):
        if (limit := read(bound)) is not None:
            break
    else:
        raise _refusal(key, f"must have a number or a date such as 2024-03-31 for {name}, and it has {bound!r:.100}")
    return lambda item: (value := read(item)) is not None and BOUNDS[name](value, limit)


def _number(value: object) -> float | None:
    if isinstance(value, str) and _NUMBER.fullmatch(value):
        with suppress(ValueError):  # A long whole number would lose its last digits as a float.
            return int(value)
        return float(value)
    if isinstance(value, float):
        return None if math.isnan(value) else value
    return value if isinstance(value, int) and not isinstance(value, bool) else None


def _moment(value: object) -> datetime | None:
    """Read an ISO 8601 date, with or without a time. One that names no time zone is taken to be in UTC."""
    if isinstance(value, str) and _DAY.match(value):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None


def _day(value: object) -> date | None:
    return moment.date() if (moment := _moment(value)) else None


def _refusal(key: str, problem: str) -> InvalidRequest:
    return InvalidRequest(f"The filter on the metadata {key!r} {problem}.", param="metadata")
