"""Reads spreadsheets and CSV. Each sheet is a part, and its tables keep their row numbers for citations."""

import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import ParseError

from pincite_indexer.readers.archives import check_archive, picture_in
from pincite_indexer.readers.draft import Draft
from pincite_indexer.readers.figures import possible_logos
from pincite_indexer.readers.sheets import ods, xls, xlsx
from pincite_indexer.readers.sheets.delimited import split_rows
from pincite_indexer.readers.sheets.layout import tables_in
from pincite_indexer.readers.sheets.sheet import Sheet, cell_name
from pincite_indexer.sources.encoding import decode
from pincite_indexer.types import File, Part, Unreadable

# A table that was copied from a chat has a Markdown fence around it.
_FENCE = re.compile(r"```(?:(?<=\A```)\w*(?=\r?\n)|(?<=\n```)\s*\Z)")


def read_workbook(file: File) -> Iterator[Part]:
    yield from map(_part, _sheets(file.path))
    if _is_zip(file.path):
        with zipfile.ZipFile(file.path) as archive:
            names = sorted(name for name in archive.namelist() if name.startswith(("xl/media/", "Pictures/")))
            figures = possible_logos(picture_in(archive, name) for name in names)
        if figures:
            yield Part("", place="picture", fresh=True, figures=figures)


def read_csv(file: File) -> Iterator[Part]:
    text, warning = decode(file.path, newline="")
    sheet = Sheet("")
    for number, cells in enumerate(split_rows(_FENCE.sub("", text))):
        if row := {column: cell for column, cell in enumerate(map(str.strip, cells)) if cell}:
            sheet.rows[number] = row
    yield _part(sheet, warning)


def _is_zip(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.read(2) == b"PK"  # `is_zipfile` would be misled by the ZIP archive inside many an .xls file.


def _sheets(path: Path) -> Iterator[Sheet]:
    if path.suffix.lower() == ".xls" and not _is_zip(path):  # Some programs name an .xlsx file ".xls".
        yield from xls.sheets(path)
        return
    check_archive(path)
    try:
        with zipfile.ZipFile(path) as archive:
            yield from (ods if ods.CONTENT in archive.namelist() else xlsx).sheets(archive)
    except (ParseError, LookupError, ValueError, zipfile.BadZipFile) as error:
        raise Unreadable(f"it is damaged, or is not a workbook ({error})") from None


def _part(sheet: Sheet, warning: str = "") -> Part:
    draft = Draft()
    if sheet.rows or sheet.comments:
        draft.add(sheet.name, level=1)
    for table in tables_in(sheet):
        draft.add("" if table.carried_header else table.caption)
        draft.add_table(table)
    if sheet.comments:
        draft.add("Comments", level=2)
    for (row, column), comment in sorted(sheet.comments.items()):
        # A comment such as "Counted twice" means little without its row's label and its cell's text.
        cells = sheet.rows.get(row, {})
        about = ": ".join(dict.fromkeys(cells[each] for each in (min(cells, default=0), column) if each in cells))
        name = f"{cell_name(row, column)} ({about})" if about else cell_name(row, column)
        draft.add(f"Comment on {name}: {comment.strip()}", kind="note")
    return draft.part(place=f"sheet {sheet.name}" if sheet.name else "", line_name="row", fresh=True, warning=warning)
