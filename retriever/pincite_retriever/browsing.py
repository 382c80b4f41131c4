"""Finds a document by the name that a person gives it, and reads it a page at a time."""

import os
from dataclasses import dataclass

from pincite_gateway.errors import InvalidRequest
from pincite_indexer.backends import View
from pincite_indexer.catalog.documents import Document
from pincite_indexer.sources.paths import AnyPath, interpretations, is_text
from pincite_indexer.types import Passage
from pincite_retriever.filters import path_matcher

CHUNKS_AT_ONCE = 40  # of a document that has no pages


@dataclass(frozen=True)
class DocumentPage:
    path: str
    page: int
    pages: int
    passages: list[Passage]  # in reading order


def find_document(view: View, file: AnyPath) -> Document | None:
    """By its path, or by a pattern that matches it alone."""
    paths, name = interpretations(file), os.fspath(file)
    for path in filter(is_text, (name, *map(str, paths))):
        if document := view.documents.at(path):
            return document
    matches = path_matcher(name)
    found = [each for each in view.documents.all() if matches(each.path)]
    if len(found) > 1:
        raise InvalidRequest(
            f"{len(found)} files match {name!r}, such as {found[0].path} and {found[1].path}. Name one."
        )
    return found[0] if found else None


def read_page(view: View, document: Document, page: int) -> DocumentPage:
    """A format that has no pages is given in stretches of chunks, which are numbered as pages are."""
    numbered = max(view.documents.pages(document.id), default=0)
    pages = numbered or max(-(-len(document.chunk_ids) // CHUNKS_AT_ONCE), 1)
    if not 1 <= page <= pages:
        raise InvalidRequest(f"{document.path} has no page {page}. It has {pages}.", param="page")
    stretch = document.chunk_ids[(page - 1) * CHUNKS_AT_ONCE : page * CHUNKS_AT_ONCE]
    chunk_ids = view.chunks.on_page(document.id, page) if numbered else list(stretch)
    return DocumentPage(document.path, page, pages, view.chunks.passages(chunk_ids))
