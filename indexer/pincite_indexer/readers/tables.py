"""Reads spreadsheets and CSV. Each row becomes one line, so that a hit can cite its sheet and rows."""

from collections.abc import Iterable, Iterator
from datetime import datetime, time

from pincite_indexer.readers.archives import check_archive
from pincite_indexer.readers.delimited import split_rows
from pincite_indexer.sentences import cells
from pincite_indexer.sources.encoding import decode
from pincite_indexer.tables import line_of
from pincite_indexer.types import File, Heading, Part, Unreadable

MAX_HEADER_CHARACTERS = 200


def read_workbook(file: File) -> Iterator[Part]:
    import python_calamine as calamine

    if file.path.suffix.lower() != ".xls":
        check_archive(file.path)
    try:
        with calamine.load_workbook(file.path) as workbook:
            for name in workbook.sheet_names:
                rows = workbook.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
                yield _table((map(_shown, values) for values in rows), name)
    except calamine.PasswordError:
        raise Unreadable("it has a password; save a copy without one") from None
    except calamine.CalamineError as error:
        raise Unreadable(f"it is damaged, or is not a workbook ({error})") from None


def read_csv(file: File) -> Iterator[Part]:
    text, warning = decode(file.path, newline="")
    yield _table(split_rows(text), None, warning)


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.15g}"  # A spreadsheet shows 15 digits, so 42.0 becomes 42 and 0.1 + 0.2 becomes 0.3.
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)


def _table(rows: Iterable[Iterable[str]], sheet: str | None, warning: str = "") -> Part:
    lines = list(map(line_of, rows))
    while any(lines) and all(line.startswith("|") for line in lines if line):  # Empty columns on the left are dropped.
        lines = [line[1:].lstrip() for line in lines]
    # The header row labels every chunk. It is taken to be the first row near the top with the most filled cells.
    # The first cell is not counted, because a table's top left corner is often blank.
    header = max(lines[:20], key=lambda line: (sum(map(bool, cells(line)[1:])), bool(line)), default="")
    titles = [title for title in (sheet, header[:MAX_HEADER_CHARACTERS]) if title]
    headings = [Heading(0, 0, level, title) for level, title in enumerate(titles)]
    place = f"sheet {sheet}" if sheet else ""
    return Part(
        "\n".join(lines),
        headings=headings,
        place=place,
        first_line=1,
        line_name="row",
        by_line=True,
        fresh=True,
        warning=warning,
    )
