"""Edits the XML of an Office or OpenDocument file before anydoc parses it, to keep what anydoc's model leaves out."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterable
from typing import Any

import anydoc
from lxml import etree

from pincite_indexer.readers.archives import picture_in
from pincite_indexer.readers.notation import LOWERED, RAISED
from pincite_indexer.readers.office import LOCKED
from pincite_indexer.types import Unreadable

_MEDIA = re.compile(r"(?:^|/)(?:media|Pictures|embeddings|fonts)/")


class Package:
    """The files inside a document. Elements are found by local name, as the strict formats have other namespaces."""

    def __init__(self, data: bytes) -> None:
        self._archive = archive = zipfile.ZipFile(io.BytesIO(data))
        # Pictures and videos are most of a document's size, so anydoc is given empty files in their place.
        self._files = {name: b"" if _MEDIA.search(name) else archive.read(name) for name in archive.namelist()}
        self._trees: dict[str, Any] = {}
        if b"encryption-data" in self._files.get("META-INF/manifest.xml", b""):
            raise Unreadable(LOCKED)

    def trees(self, pattern: str) -> list[Any]:
        """The root of each XML file whose name matches. Changes to them are saved by `to_bytes`."""
        return [self.tree(name) for name in self._files if re.fullmatch(pattern, name) and self._files[name]]

    def tree(self, name: str) -> Any:
        if name not in self._trees:
            self._trees[name] = etree.fromstring(self._files[name], etree.XMLParser(resolve_entities=False))
        return self._trees[name]

    def links(self, name: str) -> dict[str, str]:
        """The files that a file refers to, by the ID of the relationship."""
        folder, base = posixpath.split(name)
        return {
            link.get("Id"): posixpath.normpath(posixpath.join("/", folder, link.get("Target")))[1:]
            for tree in self.trees(re.escape(posixpath.join(folder, "_rels", f"{base}.rels")))
            for link in tree.iter("{*}Relationship")
        }

    def picture(self, asset: anydoc.Asset) -> bytes:
        """The true bytes of a picture. Some pictures are written out in the XML, and anydoc has those itself."""
        return asset.data or picture_in(self._archive, asset.origin_part)

    def to_bytes(self) -> bytes:
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, data in self._files.items():
                archive.writestr(name, etree.tostring(self._trees[name]) if name in self._trees else data)
        return packed.getvalue()


def attribute(element: Any, name: str) -> str:
    """The value of an attribute that has a namespace, or "" if it or the element is missing."""
    found = () if element is None else element.items()
    return next((value for key, value in found if key.endswith("}" + name)), "")


def mark_word_scripts(tree: Any, styles: list[Any]) -> None:
    """Marks the powers and indices of a .docx file. A run is raised by its own properties or by its style."""
    styled = {attribute(style, "styleId"): _word_marks(style) for style in styles}
    for setting in tree.iterfind(".//{*}r/{*}rPr"):
        run = setting.getparent()
        if pair := _word_marks(run) or styled.get(attribute(setting.find("{*}rStyle"), "val")):
            _mark_run(run, pair)


def _word_marks(element: Any) -> tuple[str, str] | None:
    height = attribute(element.find("{*}rPr/{*}position"), "val")  # The height is in half points.
    if height.isdecimal() and int(height) >= 4:
        return RAISED
    return {"superscript": RAISED, "subscript": LOWERED}.get(attribute(element.find("{*}rPr/{*}vertAlign"), "val"))


def mark_slide_scripts(package: Package) -> None:
    for tree in package.trees(r"ppt/(slides|notesSlides|diagrams)/[^/]+\.xml"):
        for properties in tree.iterfind(".//{*}rPr[@baseline]"):
            if height := float(properties.get("baseline").rstrip("%")):
                _mark_run(properties.getparent(), RAISED if height > 0 else LOWERED)


def _mark_run(run: Any, pair: tuple[str, str]) -> None:
    for text in run.iterfind("{*}t"):
        text.text = (text.text or "").join(pair)


def mark_open_scripts(package: Package) -> None:
    """Marks the powers and indices of an OpenDocument file, whose styles give a position such as "-33% 58%"."""
    styles = {}
    for tree in [*package.trees(r"styles\.xml"), package.tree("content.xml")]:
        for style in tree.iter("{*}style"):
            position = attribute(style.find("{*}text-properties"), "text-position")
            if position and not re.match(r"0+%", position):
                styles[attribute(style, "name")] = LOWERED if position.startswith(("sub", "-")) else RAISED
    for span in package.tree("content.xml").iter("{*}span"):
        if span.text and (pair := styles.get(attribute(span, "style-name"))):
            span.text = span.text.join(pair)


def inline_open_charts(package: Package) -> None:
    """Puts the title and the table of each OpenDocument chart in place of the chart, which is a file of its own."""
    for link in list(package.tree("content.xml").iter("{*}object")):
        name = posixpath.normpath(posixpath.join(attribute(link, "href"), "content.xml"))
        for tree in package.trees(re.escape(name)):
            if content := [*tree.iterfind(".//{*}chart//{*}title/{*}p"), *tree.iterfind(".//{*}chart/{*}table")]:
                link.tag = etree.QName(etree.QName(link).namespace, "text-box").text
                link[:] = content
                etree.strip_elements(link.getparent(), "{*}image")  # This is only a picture of the chart.
                etree.strip_elements(link, "{*}g", with_tail=False)  # These hold the addresses of the cells.


def paragraphs(elements: Iterable[Any]) -> list[str]:
    """The plain text of each paragraph under the elements, in either family of formats."""
    texts = (_plain_text(paragraph) for element in elements for paragraph in element.iter("{*}p"))
    return [text for text in texts if text.strip()]


def _plain_text(paragraph: Any) -> str:
    if "opendocument" in paragraph.tag:
        return "".join(paragraph.itertext())
    return "".join(piece.text or " " for piece in paragraph.iter("{*}t", "{*}tab", "{*}br"))
