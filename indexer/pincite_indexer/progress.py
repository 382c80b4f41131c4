"""How a run tells whoever is watching how far it has got."""

from collections.abc import Callable

Advance = Callable[[int], object]
Progress = Callable[[str, int], Advance]  # starts a task with a name and a total


def silent(name: str, total: int) -> Advance:
    return lambda amount: None


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
