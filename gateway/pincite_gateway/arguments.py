"""Checks the types of a Python caller's arguments, so that a wrong one fails early and with a clear message."""

from types import UnionType

from pincite_gateway.errors import InvalidRequest


def check_type(name: str, value: object, kind: type | UnionType, described: str) -> None:
    if not isinstance(value, kind):
        raise InvalidRequest(f"`{name}` must be {described}, and not {type(value).__name__}.", param=name)
