"""Reads a word processor's document: its body, then its footnotes, endnotes and comments. It is cited by heading."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import anydoc
from lxml import etree

from pincite_indexer.readers import office, office_xml, old_word, rtf
from pincite_indexer.readers.office_xml import attribute
from pincite_indexer.types import File, Part


def read(file: File) -> Iterator[Part]:
    data, format = office.load(file.path, ("docx", "odt", "doc", "rtf"))
    comments, margins, warning = list[str](), list[str](), ""
    picture: Callable[[anydoc.Asset], bytes] = attrgetter("data")
    if format == "rtf":
        data = rtf.prepared(data)
    elif format == "doc":
        warning = old_word.warning(data)
        data, comments, margins = old_word.prepared(data)
    else:
        package = office_xml.Package(data)
        comments, margins = _prepare_docx(package) if format == "docx" else _prepare_odt(package)
        data, picture = package.to_bytes(), package.picture
    document = office.parse(data, format)
    writer = office.Writer(document, picture, bold_headings=True, struck_is_raised=format == "doc")
    writer.add(document.blocks)
    for kind in ("footnote", "endnote"):
        if notes := [note for note in document.notes if note.kind == kind]:
            writer.draft.add(f"{kind.capitalize()}s", 0)
        for note in notes:
            writer.add_note(note)
    if comments:
        writer.draft.add("Comments", 0)
    for comment in comments:
        writer.draft.add(comment, kind="note")
    yield writer.draft.part(margins=" ".join(margins), warning=warning)


def _prepare_docx(package: office_xml.Package) -> tuple[list[str], list[str]]:
    """Marks the title, the powers and the indices, and returns the comments and the running headers."""
    styles = [style for tree in package.trees(r"word/styles\d*\.xml") for style in tree.iter("{*}style")]
    titles = {attribute(style, "styleId") for style in styles if attribute(style.find("{*}name"), "val") == "Title"}
    for tree in package.trees(r"word/(document\d*|footnotes|endnotes)\.xml"):
        _spell_out(tree)
        office_xml.mark_word_scripts(tree, styles)
        for style in tree.iter("{*}pStyle"):
            if attribute(style, "val") in titles and (text := style.find("../..//{*}t")) is not None:
                text.text = office.TITLE + (text.text or "")
    comments, margins = package.trees(r"word/comments\.xml"), package.trees(r"word/(header|footer)\d*\.xml")
    return office_xml.paragraphs(comments), office_xml.paragraphs(margins)


def _spell_out(tree: Any) -> None:
    """Turns into text two things that anydoc drops: a hyphen that never breaks, and a word with a phonetic guide."""
    for element in list(tree.iter("{*}noBreakHyphen", "{*}ruby")):
        name = etree.QName(element)
        pieces = [text.text or "" for text in element.iterfind("{*}rubyBase//{*}t")]
        element.clear()
        element.tag, element.text = f"{{{name.namespace}}}t", "".join(pieces) if name.localname == "ruby" else "-"


def _prepare_odt(package: office_xml.Package) -> tuple[list[str], list[str]]:
    content = package.tree("content.xml")
    comments = office_xml.paragraphs(content.iter("{*}annotation"))
    etree.strip_elements(content, "{*}annotation", "{*}ruby-text", with_tail=False)
    parents = {attribute(style, "name"): attribute(style, "parent-style-name") for style in content.iter("{*}style")}
    for paragraph in content.iterfind("{*}body/{*}text/{*}p"):
        if "Title" in (name := attribute(paragraph, "style-name"), parents.get(name)):
            paragraph.text = office.TITLE + (paragraph.text or "")
    office_xml.mark_open_scripts(package)
    office_xml.inline_open_charts(package)
    pages = (page for tree in package.trees(r"styles\.xml") for page in tree.iter("{*}master-page"))
    return comments, office_xml.paragraphs(pages)
