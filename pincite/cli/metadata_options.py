"""Turns what was typed after --set, --unset and --where into the `metadata` that the store takes."""

import re
from collections.abc import Sequence
from typing import Any

import click

_OPERATORS = {">=": "$gte", "<=": "$lte", "!=": "$ne", "=": "$in", ">": "$gt", "<": "$lt"}
_CONDITION = re.compile(f"(.*?)({'|'.join(_OPERATORS)})(.*)", re.DOTALL)


def assignments(pairs: Sequence[str], unset: Sequence[str]) -> dict[str, str | list[str] | None]:
    """A key that is set several times gets the list of those values, and a key that is unset gets None."""
    values: dict[str, list[str]] = {}
    for pair in pairs:
        key, sign, value = map(str.strip, pair.partition("="))
        if not (key and sign):
            raise click.BadParameter("Write it as KEY=VALUE.", param_hint="--set")
        values.setdefault(key, []).append(value)
    dropped = dict.fromkeys(key.strip() for key in unset)
    if both := dropped.keys() & values.keys():
        raise click.UsageError(f"The key {both.pop()} is given to both --set and --unset. Give it to one.")
    return {**{key: each if len(each) > 1 else each[0] for key, each in values.items()}, **dropped}


def conditions(context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A key may have any of the values that follow `=`, and none of those that follow `!=`."""
    found: dict[str, dict[str, Any]] = {}
    for text in given:
        if not (condition := _CONDITION.fullmatch(text)):
            raise click.BadParameter("Write it as KEY=VALUE, or with !=, <, <=, > or >= and in quotes: 'year>=2020'.")
        key, sign, value = map(str.strip, condition.groups())
        operands, name = found.setdefault(key, {}), _OPERATORS[sign]
        if sign in ("=", "!="):
            operands.setdefault(name, []).append(value)
        elif operands.setdefault(name, value) != value:
            raise click.BadParameter(f"The bound {key}{sign} is given twice. Give it once.")
    return found
