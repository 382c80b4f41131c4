"""Checks the arguments of Python calls. Over HTTP, pydantic has done that already."""

from types import UnionType

from pincite_gateway.errors import InvalidRequest


def check_type(name: str, value: object, kind: type | UnionType, described: str) -> None:
    """Refuse a value of the wrong type here, before it can fail in some obscure way further in."""
    if not isinstance(value, kind):
        raise InvalidRequest(f"`{name}` must be {described}, and not {type(value).__name__}.", param=name)
