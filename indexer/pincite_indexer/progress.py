"""A long run reports its progress through these callbacks."""

from collections.abc import Callable

Advance = Callable[[int], object]
Progress = Callable[[str, int], Advance]  # It starts a task with a name and a total, and returns its `Advance`.


def silent(name: str, total: int) -> Advance:
    return lambda amount: None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
