"""Reads the sheets of an .xlsx file, which is a ZIP archive of XML files (ECMA-376).

The libraries that are fast drop the number formats or the row numbers, and fill in every empty cell of a sheet.
"""

import posixpath
import re
from collections.abc import Iterator
from functools import lru_cache
from xml.etree.ElementTree import Element, fromstring, iterparse
from zipfile import ZipFile

from pincite_indexer.readers.sheets.number_formats import BUILT_IN, formatter
from pincite_indexer.readers.sheets.sheet import Row, Sheet, column_of, position_of

_ESCAPE = re.compile(r"_x(00[0-9A-Fa-f]{2})_")  # XML cannot hold control characters, so Excel writes "_x000D_".


def sheets(archive: ZipFile) -> Iterator[Sheet]:
    return _Workbook(archive).sheets()


class _Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._names = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        path = self._links("")["officeDocument"]
        self._book, self._paths = self._xml(path), self._links(path)
        if not self._book.tag.endswith("workbook"):
            raise ValueError("it holds another kind of document")
        self._namespace = self._book.tag.removesuffix("workbook")  # "Strict" files have a namespace of their own.
        self._strings = [self._text(item) for item in self._stream(self._paths.get("sharedStrings"), "si")]
        is_1904 = any(each.get("date1904") in ("1", "true") for each in self._book.iterfind("{*}workbookPr"))
        styles = self._xml(self._paths.get("styles"))
        own = {int(each.attrib["numFmtId"]): each.get("formatCode", "") for each in styles.iterfind("{*}numFmts/*")}
        codes = BUILT_IN | own
        self._shown = lru_cache(maxsize=2**14)(self._show)  # Most of a large sheet's values occur many times.
        self._general = formatter("General")
        self._formats = {
            str(number): formatter(codes.get(int(style.get("numFmtId", 0)), "General"), is_1904)
            for number, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        }

    def sheets(self) -> Iterator[Sheet]:
        for entry in self._book.iterfind("{*}sheets/{*}sheet"):
            link = next((value for key, value in entry.items() if key.endswith("}id")), "")
            if link:  # A sheet of macros has no file.
                yield self._sheet(entry.get("name", ""), self._paths[link])

    def _sheet(self, name: str, path: str) -> Sheet:
        sheet, number = Sheet(name), -1
        for element in self._stream(path, "row", "mergeCell"):
            if cells := element.get("ref"):
                (top, left), (bottom, right) = position_of(cells.split(":")[0]), position_of(cells.split(":")[-1])
                sheet.spans[top, left] = bottom - top + 1, right - left + 1
                continue
            number = int(element.get("r", number + 2)) - 1  # A row or a cell with no number follows the one before.
            if row := self._row(element):
                sheet.rows[number] = row
        links = self._links(path)
        for comment in self._stream(links.get("comments"), "comment"):
            sheet.comments[position_of(comment.attrib["ref"])] = "".join(map(self._text, comment))
        # Excel also saves each thread as a plain comment, but there it follows a long notice for older versions.
        threads: dict[str, list[str]] = {}
        for reply in self._xml(links.get("threadedComment")).iterfind("{*}threadedComment[@ref]"):
            threads.setdefault(reply.attrib["ref"], []).append(reply.findtext("{*}text", ""))
        sheet.comments.update({position_of(cell): "\n".join(texts) for cell, texts in threads.items()})
        return sheet

    def _row(self, element: Element) -> Row:
        row, column, value_tag = {}, -1, f"{self._namespace}v"
        for cell in element:
            name, value = cell.get("r"), cell.findtext(value_tag)
            column = column_of(name.rstrip("0123456789")) if name else column + 1
            # A cell with no value is empty, or holds its string itself.
            text = self._shown(value, cell.get("t"), cell.get("s")) if value else "".join(map(self._text, cell)).strip()
            if text:
                row[column] = text
        return row

    def _show(self, value: str, kind: str | None, style: str | None) -> str:
        if kind == "s":
            return self._strings[int(value)].strip()
        if kind in (None, "n"):
            return self._formats.get(style or "0", self._general)(float(value))
        if kind == "b":
            return "TRUE" if value in ("1", "true") else "FALSE"
        if kind == "d":  # The date is in ISO 8601, which reads well as it is.
            return value.removesuffix("Z").removesuffix("T00:00:00").replace("T", " ")
        return value.strip()

    def _text(self, element: Element) -> str:
        """Joins the runs of a string. A phonetic guide, which Japanese text has, is not one of them."""
        text_tag, run_tag = f"{self._namespace}t", f"{self._namespace}r"
        text = "".join(run.findtext(text_tag, "") for run in [element, *element.findall(run_tag)])
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text) if "_x" in text else text

    def _links(self, path: str) -> dict[str, str]:
        """The paths of the files that a file refers to, both by each link's ID and by its type."""
        folder, name = posixpath.split(path)
        links = {}
        for link in self._xml(posixpath.join(folder, "_rels", f"{name}.rels")):
            target = posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/")
            links[link.attrib["Id"]] = links[posixpath.basename(link.attrib["Type"])] = target
        return links

    def _xml(self, path: str | None) -> Element:
        """A file that a workbook leaves out, such as its styles, is read as empty."""
        name = self._names.get((path or "").lower())
        return fromstring(self._archive.read(name)) if name else Element("missing")

    def _stream(self, path: str | None, *tags: str) -> Iterator[Element]:
        """Yields the elements with these tags, and frees each one afterwards, because a sheet may be very large."""
        if path:
            wanted = {self._namespace + tag for tag in tags}
            with self._archive.open(self._names[path.lower()]) as stream:
                for _, element in iterparse(stream):
                    if element.tag in wanted:
                        yield element
                        element.clear()
