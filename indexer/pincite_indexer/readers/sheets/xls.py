"""Reads the sheets of an .xls file, the binary format of Excel 97 to 2003."""

import io
from collections.abc import Iterator
from pathlib import Path

from pincite_indexer.readers.sheets.number_formats import BUILT_IN, formatter
from pincite_indexer.readers.sheets.sheet import Sheet
from pincite_indexer.types import Unreadable


def sheets(path: Path) -> Iterator[Sheet]:
    import xlrd

    data = path.read_bytes()
    try:  # Without a log file, xlrd prints its warnings among the program's output.
        book = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    except Exception as error:  # Damage can raise nearly any error in xlrd.
        if "encrypted" in str(error):
            raise Unreadable("it has a password; save a copy without one") from None
        raise Unreadable(f"it is damaged, or is not a workbook ({error})") from None
    codes = {key: each.format_str for key, each in book.format_map.items() if each.format_str}
    codes |= {key: BUILT_IN[key] for key in BUILT_IN if key in (14, 22) or key not in codes}
    formats = [formatter(codes.get(style.format_key, "General"), bool(book.datemode)) for style in book.xf_list]

    def shown(cell: xlrd.sheet.Cell) -> str:
        if cell.ctype in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
            return formats[cell.xf_index or 0](float(cell.value))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return "TRUE" if cell.value else "FALSE"
        return str(xlrd.error_text_from_code.get(cell.value, "") if cell.ctype == xlrd.XL_CELL_ERROR else cell.value)

    for source in book.sheets():
        sheet = Sheet(source.name, comments={cell: note.text for cell, note in source.cell_note_map.items()})
        for number, cells in enumerate(source.get_rows()):
            if row := {column: text for column, cell in enumerate(cells) if (text := shown(cell).strip())}:
                sheet.rows[number] = row
        for top, bottom, left, right in source.merged_cells:
            sheet.spans[top, left] = bottom - top, right - left
        yield sheet
