"""Reads a deck into a part for each slide, with its tables, charts, diagrams and speaker's notes."""

from collections.abc import Iterator
from typing import Any

import anydoc
from lxml import etree

from pincite_indexer.readers import office, office_xml, old_slides
from pincite_indexer.readers.draft import Draft
from pincite_indexer.types import File, PageStatus, Part

# anydoc runs the slides together, so each is given a last text box that holds this mark and the slide's number.
_END_OF_SLIDE = "\ufdd4"
_SHAPES = ("{*}sp", "{*}grpSp", "{*}graphicFrame", "{*}pic", "{*}AlternateContent")


def read(file: File) -> Iterator[Part]:
    data, format = office.load(file.path, ("pptx", "odp", "ppt"))
    drafts = dict(enumerate(old_slides.drafts(data), 1)) if format == "ppt" else _drafts(data, format)
    for number, draft in drafts.items():
        status = PageStatus("text" if draft else "blank")
        yield draft.part(page=number, place=f"slide {number}", status=status, fresh=True)


def _drafts(data: bytes, format: anydoc.Format) -> dict[int, Draft]:
    package = office_xml.Package(data)
    (_prepare_pptx if format == "pptx" else _prepare_odp)(package)
    document = office.parse(package.to_bytes(), format)
    slides = _slides(document.blocks)
    return {number: _draft(office.Writer(document, package.picture), blocks) for number, blocks in slides.items()}


def _draft(writer: office.Writer, blocks: list[anydoc.Block]) -> Draft:
    for block in sorted(blocks, key=lambda block: block.kind != "heading"):
        writer.add([block], "note" if block.kind == "block_quote" else "paragraph")
    return writer.draft


def _slides(blocks: list[anydoc.Block]) -> dict[int, list[anydoc.Block]]:
    slides: dict[int, list[anydoc.Block]] = {}
    pending: list[anydoc.Block] = []
    for block in blocks:
        text = "".join(inline.text or "" for inline in block.content or [])
        if text.startswith(_END_OF_SLIDE):
            slides[int(text[1:])], pending = pending, []
        elif block.kind == "block_quote" and slides and not pending:  # The speaker's notes follow the last shape.
            slides[next(reversed(slides))].append(block)
        else:
            pending.append(block)
    return slides


def _prepare_pptx(package: office_xml.Package) -> None:
    office_xml.mark_slide_scripts(package)
    links = package.links("ppt/presentation.xml")
    for number, entry in enumerate(package.tree("ppt/presentation.xml").iterfind("{*}sldIdLst/{*}sldId"), 1):
        shapes = package.tree(links[office_xml.attribute(entry, "id")]).find("{*}cSld/{*}spTree")
        for group in list(shapes.iter("{*}spTree", "{*}grpSp")):  # Shapes are stored in the order they were drawn.
            group.extend(sorted(group.iterchildren(*_SHAPES), key=_top_and_left))
        slide = etree.QName(shapes).namespace
        drawing = slide.replace("presentationml", "drawingml")
        tags = [(slide, "sp"), (slide, "txBody"), (drawing, "p"), (drawing, "r"), (drawing, "t")]
        _end_slide(shapes, tags, number)


def _top_and_left(shape: Any) -> tuple[int, int]:
    """A placeholder that takes its position from the slide's layout has none of its own, and is read first."""
    corner = shape.find(".//{*}xfrm/{*}off")
    return (0, 0) if corner is None else (int(corner.get("y", 0)), int(corner.get("x", 0)))


def _prepare_odp(package: office_xml.Package) -> None:
    etree.strip_elements(package.tree("content.xml"), "{*}page-number", with_tail=False)
    office_xml.mark_open_scripts(package)
    office_xml.inline_open_charts(package)
    for number, page in enumerate(package.tree("content.xml").iterfind("{*}body/{*}presentation/{*}page"), 1):
        drawing = etree.QName(page).namespace
        _end_slide(page, [(drawing, "frame"), (drawing, "text-box"), (drawing.replace("drawing", "text"), "p")], number)


def _end_slide(parent: Any, tags: list[tuple[str, str]], number: int) -> None:
    for namespace, name in tags:
        parent = etree.SubElement(parent, etree.QName(namespace, name))
    parent.text = f"{_END_OF_SLIDE}{number}"
