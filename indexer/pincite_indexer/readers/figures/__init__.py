"""A figure is a picture that is stored inside a document.

A reader only lists its figures, which is quick. Later each is decoded and read by OCR, as a scanned page is, and the
file is read again with the results.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from pincite_indexer.readers.figures.captions import caption_of
from pincite_indexer.types import Figure, File, Part, Scan

if TYPE_CHECKING:
    from PIL import Image


def stored_figure(data: bytes, offset: int = 0, description: str = "") -> list[Figure]:
    """Returns the figure that these bytes hold. The list is empty for an icon, and for a drawing such as EMF or SVG."""
    from pincite_gateway.engine.images import BadImage, as_seen, open_image
    from pincite_indexer.readers.figures import decoration

    try:
        header = open_image(data)
    except BadImage:
        return []
    if decoration.is_icon(*header.size):
        return []

    def load(longest_side: int) -> Image.Image:
        image = as_seen(open_image(data), at_least=longest_side * min(header.size) // max(header.size))
        image.thumbnail((longest_side, longest_side))
        return image

    is_prominent = decoration.is_large(*header.size) and not header.has_transparency_data
    return [Figure(digest_of_picture(data), load, offset, description, is_prominent=is_prominent)]


def possible_logos(pictures: Iterable[bytes], offset: int = 0) -> list[Figure]:
    """In a message or a workbook, a drawing is usually a logo however many pixels it has, so none is prominent."""
    return [replace(figure, is_prominent=False) for data in pictures for figure in stored_figure(data, offset)]


def digest_of_picture(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def with_figures(parts: Iterable[Part], file: File) -> Iterator[Part]:
    """Gives each figure that has been scanned its picture, its caption and its text. A repeat gets none."""
    seen: set[str] = set()
    for part in parts:
        figures = []
        for figure in part.figures:
            if isinstance(scan := file.scans.get(figure.hash), Scan) and figure.digest not in seen:
                seen.add(figure.digest)
                figure = _completed(figure, part, scan, file)
            figures.append(figure)
        yield replace(part, figures=figures) if figures else part


def _completed(figure: Figure, part: Part, scan: Scan, file: File) -> Figure:
    from pincite_indexer.readers.figures.decoration import is_decoration
    from pincite_indexer.readers.layout.compose import compose
    from pincite_indexer.readers.scanned import scanned_layout

    figure = replace(figure, caption=caption_of(figure, part))
    if is_decoration(figure, part, scan):
        return figure
    [text] = compose([scanned_layout(0, figure.hash, file, [])])
    # Large letters in a picture are not headings of the document.
    return replace(figure, picture=scan.picture, text=replace(text, headings=[], picture=None))
