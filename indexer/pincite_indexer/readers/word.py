"""Reads a Word document's body, then its footnotes, endnotes and comments. Passages are cited by heading."""

import re
from collections.abc import Iterator
from typing import Any

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from pincite_indexer.readers.archives import check_archive
from pincite_indexer.readers.draft import Draft
from pincite_indexer.tables import line_of
from pincite_indexer.types import File, Part

_PARAGRAPH, _TABLE = qn("w:p"), qn("w:tbl")
_WRITTEN = {qn("w:t"), qn("m:t")}  # Deleted text and field codes have other tags, and so are left out.
_SIGNS = {qn("w:tab"): " ", qn("w:br"): "\n", qn("w:noBreakHyphen"): "-", _PARAGRAPH: "\n"}
_LEFT_OUT = {"{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback", qn("w:moveFrom"), qn("w:pPr")}


def read(file: File) -> Iterator[Part]:
    check_archive(file.path)
    document = docx.Document(str(file.path))
    levels = {style.style_id: _level(style) for style in document.styles}
    draft = Draft()
    _add(document.element.body, draft, levels)
    for link in document.part.rels.values():
        if (kind := link.reltype.rpartition("/")[2]) in ("footnotes", "endnotes", "comments"):
            notes = parse_xml(link.target_part.blob)
            if _text(notes).strip():
                draft.add(kind.capitalize(), 0)
                _add(notes, draft, {})
    margins = (
        link.target_part.element
        for link in document.part.rels.values()
        if link.reltype.endswith(("/header", "/footer"))
    )
    yield draft.part(margins=" ".join(map(_text, margins)))


def _level(style: Any) -> int | None:
    found = re.fullmatch(r"Title|Heading (\d)", style.name or "", re.IGNORECASE)
    return int(found[1] or 0) if found else None


def _add(parent: Any, draft: Draft, levels: dict[str, int | None]) -> None:
    for element in parent:
        if element.tag == _PARAGRAPH:
            draft.add(_text(element), levels.get(element.style))
        elif element.tag == _TABLE:
            for cells in element.iter(qn("w:tr")):
                if next(cells.iterancestors(_TABLE)) is element:  # A nested table is read as its cell's text.
                    draft.add(line_of(_text(cell) for cell in cells if cell.tag != qn("w:trPr")))
        else:
            _add(element, draft, levels)


def _text(element: Any) -> str:
    """Returns all the text under an element, including links, insertions, equations and text boxes."""
    if element.tag in _WRITTEN:
        return element.text or ""
    return _SIGNS.get(element.tag, "") + "".join(_text(child) for child in element if child.tag not in _LEFT_OUT)
