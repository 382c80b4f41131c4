"""Prints for the command line. Results go to stdout, and progress and warnings go to stderr."""

import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

# Control codes are replaced, so that a document cannot move the cursor, retitle the window or reverse a line.
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: str, color: str | None = None, *, bold: bool = False, stderr: bool = False, end: str = "\n") -> None:
    stream = sys.stderr if stderr else sys.stdout
    text = _CONTROL.sub("\ufffd", text).encode(stream.encoding or "utf-8", "replace").decode(stream.encoding or "utf-8")
    click.secho(text + end, stream, nl=False, fg=color, bold=bold)


def warn(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, "yellow", stderr=True)


def print_json(value: object) -> None:
    import orjson

    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
    sys.stdout.buffer.flush()


def print_table(rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table.grid(padding=(0, 2))
    for row in rows:  # `Text` keeps rich from reading a cell as markup.
        table.add_row(*(Text(_CONTROL.sub("\ufffd", "-" if cell is None else str(cell))) for cell in row))
    # With no limit on the width, rich never cuts or wraps a cell, so an ID can be copied or piped whole.
    for line in Console(width=sys.maxsize).render_lines(table, pad=False):
        say("".join(segment.text for segment in line).rstrip())


def listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)


def short(path: str) -> str:
    return str(Path(path).relative_to(Path.cwd())) if Path(path).is_relative_to(Path.cwd()) else path


class LogHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), "yellow" if record.levelno >= logging.WARNING else None, stderr=True)


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int], Callable[[int], None]]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
    time_left = TimeRemainingColumn(compact=True, elapsed_when_finished=True)
    console = Console(file=sys.stderr)
    with Progress(*columns, time_left, console=console, refresh_per_second=4, redirect_stdout=False) as bars:
        yield lambda name, total: partial(bars.advance, bars.add_task(name, total=total))
