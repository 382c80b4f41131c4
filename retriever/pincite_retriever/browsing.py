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
from pincite_indexer.types import Document, Passage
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
    text: str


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


def count_pages(reader: IndexReader, document: Document) -> int:
    return max(reader.pages(document.id), default=0) or max(math.ceil(len(document.chunk_ids) / CHUNKS_AT_ONCE), 1)


def page_of(document: Document, passage: Passage, last_page: int) -> int:
    """`last_page` is 0 if the document has no pages. The passages of a PDF's attachments go with its last page."""
    if last_page:
        return passage.page or last_page
    return (passage.chunk_id - document.chunk_ids.start) // CHUNKS_AT_ONCE + 1


def read_page(reader: IndexReader, document: Document, page: int) -> DocumentPage:
    """The passages of one page, in reading order. It raises `InvalidRequest` if the document has no such page."""
    chunk_ids, pages = document.chunk_ids, count_pages(reader, document)
    last_page = max(reader.pages(document.id), default=0)
    if not 1 <= page <= pages:
        raise InvalidRequest(f"{document.path} has no page {page}. It has {pages}.", param="page")

    def key(chunk_id: int) -> int:
        return next((page_of(document, passage, last_page) for passage in reader.passages([chunk_id])), 0)

    # The chunks are in the order of their pages, so a binary search finds where this page starts and ends.
    on_page = chunk_ids[bisect_left(chunk_ids, page, key=key) : bisect_right(chunk_ids, page, key=key)]
    passages = cited(reader, reader.passages(on_page))
    return DocumentPage(document.path, page, pages, passages, "\n\n".join(each.text for each in passages if each.text))
