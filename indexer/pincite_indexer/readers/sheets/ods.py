"""Reads the sheets of an OpenDocument spreadsheet. It saves each cell's text as shown, so no formats are needed."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from pincite_indexer.readers.sheets.sheet import Row, Sheet
from pincite_indexer.types import Unreadable

CONTENT = "content.xml"
MAX_CELLS = 20_000_000  # A few bytes can say that a filled cell is repeated billions of times.
_MANIFEST = "META-INF/manifest.xml"
_OFFICE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "table", "text")
)
_SPACES = {f"{_TEXT}s": " ", f"{_TEXT}tab": " ", f"{_TEXT}line-break": "\n"}
_VALUES = [f"{_OFFICE}{kind}value" for kind in ("", "date-", "time-", "boolean-", "string-")]
_SHEET, _ROW, _CELL, _COMMENT = f"{_TABLE}table", f"{_TABLE}table-row", f"{_TABLE}table-cell", f"{_OFFICE}annotation"
_REPEATS, _ROWS, _COLUMNS = (
    f"{_TABLE}number-{each}" for each in ("columns-repeated", "rows-spanned", "columns-spanned")
)
_PARAGRAPH = f"{_TEXT}p"


def sheets(archive: ZipFile) -> Iterator[Sheet]:
    if _MANIFEST in archive.namelist() and b"encryption-data" in archive.read(_MANIFEST):
        raise Unreadable("it has a password; save a copy without one")
    sheet, number, cells = Sheet(""), 0, 0
    with archive.open(CONTENT) as stream:
        for _, element in iterparse(stream):
            if element.tag == _ROW:
                repeats = int(element.get(f"{_TABLE}number-rows-repeated", 1))
                if row := _row(element, number, sheet):
                    _check_size(cells := cells + repeats * len(row))
                    sheet.rows.update(dict.fromkeys(range(number, number + repeats), row))
                number += repeats
                element.clear()
            elif element.tag == _SHEET:
                yield Sheet(element.get(f"{_TABLE}name", ""), sheet.rows, sheet.spans, sheet.comments)
                sheet, number = Sheet(""), 0
                element.clear()


def _row(element: Element, number: int, sheet: Sheet) -> Row:
    """Returns a row's cells, and adds its merged cells and comments to `sheet`."""
    row: Row = {}
    column = 0
    for cell in element:
        repeats = int(cell.get(_REPEATS, 1))
        if cell.tag == _CELL:  # The other cells are covered by a merged one.
            text = _paragraphs(cell) if len(cell) else next(filter(None, map(cell.get, _VALUES)), "")
            if text:
                _check_size(len(row) + repeats)
                row.update(dict.fromkeys(range(column, column + repeats), text))
            if (span := (int(cell.get(_ROWS, 1)), int(cell.get(_COLUMNS, 1)))) != (1, 1):
                sheet.spans[number, column] = span
            if (comment := cell.find(_COMMENT)) is not None:
                sheet.comments[number, column] = _paragraphs(comment)
        column += repeats
    return row


def _paragraphs(element: Element) -> str:
    return "\n".join(map(_text, element.findall(_PARAGRAPH))).strip()


def _text(element: Element) -> str:
    if not len(element):
        return _SPACES.get(element.tag) or element.text or ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def _check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        raise Unreadable(f"it has over {MAX_CELLS:,} filled cells; split it into smaller files")
