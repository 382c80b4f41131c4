"""Reads a PowerPoint deck into a part for each slide, with its tables, charts and speaker's notes."""

import re
from collections.abc import Iterator
from typing import Any

import pptx

from pincite_indexer.readers.archives import check_archive
from pincite_indexer.readers.draft import Draft
from pincite_indexer.tables import line_of
from pincite_indexer.types import File, PageStatus, Part


def read(file: File) -> Iterator[Part]:
    check_archive(file.path)
    for number, slide in enumerate(pptx.Presentation(str(file.path)).slides, 1):
        draft, title = Draft(), slide.shapes.title
        if title is not None and title.has_text_frame:
            draft.add(title.text.replace("\v", " "), 1)
        for text in _texts(shape for shape in slide.shapes if shape != title):
            draft.add(text.replace("\v", "\n"))
        if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
            draft.add(notes.text)
        yield draft.part(
            page=number, place=f"slide {number}", status=PageStatus("text" if draft else "blank"), fresh=True
        )


def _texts(shapes: Any) -> Iterator[str]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if hasattr(shape, "shapes"):  # This shape is a group of shapes.
            yield from _texts(shape.shapes)
        elif shape.has_text_frame:
            yield shape.text
        elif getattr(shape, "has_table", False):
            yield from (line_of(cell.text for cell in cells.cells) for cells in shape.table.rows)
        elif getattr(shape, "has_chart", False):  # A chart is indexed by its title, labels and numbers.
            yield line_of(shape.chart.part._element.xpath(".//a:t/text() | .//c:v/text()"))
        else:
            # A picture is indexed by its alternative text, unless that is only a file name.
            described = shape.element.xpath(".//p:cNvPr/@descr")
            yield from (text for text in described if not re.fullmatch(r".*\.\w{3,4}", text))
