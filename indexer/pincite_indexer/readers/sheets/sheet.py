"""A sheet's cells as a person sees them, whichever kind of file they came from."""

from dataclasses import dataclass, field
from functools import lru_cache

from pincite_indexer.tables import Position

Row = dict[int, str]  # A row maps the column of each filled cell to its text.


@dataclass(frozen=True)
class Sheet:
    """Only filled cells are kept, so a stray cell a million rows down costs no more than any other."""

    name: str
    rows: dict[int, Row] = field(default_factory=dict)  # Rows and columns are counted from 0.
    spans: dict[Position, tuple[int, int]] = field(default_factory=dict)  # The rows and columns of merged cells.
    comments: dict[Position, str] = field(default_factory=dict)


def cell_name(row: int, column: int) -> str:
    """Names a cell as a spreadsheet does, such as "AB12"."""
    letters = ""
    while column >= 0:
        letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
    return f"{letters}{row + 1}"


def position_of(name: str) -> Position:
    letters = name.rstrip("0123456789")
    return int(name[len(letters) :]) - 1, column_of(letters)


@lru_cache(maxsize=1024)
def column_of(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters.upper()[::-1])) - 1
