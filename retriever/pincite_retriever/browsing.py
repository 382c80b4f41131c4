"""Finds a document by the name that a person gives it, and reads it a page at a time."""

import math
import os
import sys
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from pathlib import Path

from pincite_gateway.errors import InvalidRequest
from pincite_indexer.backends import IndexReader
from pincite_indexer.sources.paths import AnyPath, interpretations, is_text
from pincite_indexer.types import Document
from pincite_retriever.citing import cited
from pincite_retriever.filters import path_matcher
from pincite_retriever.types import CitedPassage

CHUNKS_AT_ONCE = 40  # A document that has no pages is read in stretches of this many chunks.


@dataclass(frozen=True)
class DocumentPage:
    path: str
    page: int
    pages: int
    passages: list[CitedPassage]


def find_document(reader: IndexReader, file: AnyPath) -> Document | None:
    """The document at this path, or else the only one that it matches as a pattern."""
    paths, name = interpretations(file), os.fspath(file)
    for path in filter(is_text, (name, *map(str, paths))):
        if document := document_at(reader, path):
            return document
    matches = path_matcher(name)
    found = [each for each in reader.documents() if matches(each.path)]
    # A pattern ignores letter case, so of `Notes.txt` and `notes.txt`, the one that is spelt as it was given wins.
    found = [each for each in found if f"/{Path(each.path).as_posix()}".endswith(f"/{name}")] or found
    if len(found) > 1:
        raise InvalidRequest(
            f"{len(found)} files match {name!r}, such as {found[0].path} and {found[1].path}. Name one."
        )
    return found[0] if found else None


def document_at(reader: IndexReader, path: str) -> Document | None:
    same_name, _ = reader.find_documents(Path(path).name, 0, sys.maxsize)
    return next((document for document in same_name if document.path == path), None)


def read_page(reader: IndexReader, document: Document, page: int) -> DocumentPage:
    """The passages of one page, in reading order. It raises `InvalidRequest` if the document has no such page."""
    chunk_ids, numbered = document.chunk_ids, max(reader.pages(document.id), default=0)
    pages = numbered or max(math.ceil(len(chunk_ids) / CHUNKS_AT_ONCE), 1)
    if not 1 <= page <= pages:
        raise InvalidRequest(f"{document.path} has no page {page}. It has {pages}.", param="page")

    def page_of(chunk_id: int) -> int:
        if numbered:  # The passages of a PDF's attachments have no page, and are listed with the last one.
            return next((passage.page or numbered for passage in reader.passages([chunk_id])), 0)
        return (chunk_id - chunk_ids.start) // CHUNKS_AT_ONCE + 1

    # The chunks are in the order of their pages, so a binary search finds where this page starts and ends.
    on_page = chunk_ids[bisect_left(chunk_ids, page, key=page_of) : bisect_right(chunk_ids, page, key=page_of)]
    return DocumentPage(document.path, page, pages, cited(reader, reader.passages(on_page)))
