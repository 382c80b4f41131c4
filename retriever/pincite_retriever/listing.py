"""Lists a store's documents, and outlines one of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from numbers import Integral

from pincite_gateway.arguments import check_type
from pincite_gateway.errors import InvalidRequest
from pincite_indexer.backends import IndexReader
from pincite_indexer.metadata import Metadata, from_json
from pincite_indexer.types import Document
from pincite_retriever.browsing import count_pages, page_of
from pincite_retriever.filters import conditions
from pincite_retriever.types import Filters

MOST_LISTED = 1000


@dataclass(frozen=True)
class DocumentInfo:
    id: int
    name: str  # The shortest tail of its path that tells it from all others.
    path: str
    pages: int  # A document that has no pages is divided into numbered parts.
    chunks: int
    modified: datetime | None
    metadata: Metadata
    error: str | None  # This says why its latest version could not be read.


@dataclass(frozen=True)
class DocumentList:
    documents: list[DocumentInfo]
    total: int


@dataclass(frozen=True)
class OutlineEntry:
    title: str
    level: int  # The outermost headings have level 1.
    page: int


def list_documents(reader: IndexReader, filters: Filters, offset: int, limit: int) -> DocumentList:
    """One page of the documents that pass the filters, in the order of their paths."""
    filters.check()
    for name, value in {"offset": offset, "limit": limit}.items():
        check_type(name, value, Integral, "a whole number")
    if offset < 0 or not 1 <= limit <= MOST_LISTED:
        raise InvalidRequest(f"`limit` must be from 1 to {MOST_LISTED}, and `offset` 0 or more.", param="limit")
    tests = conditions(filters).values()
    found = [each for each in reader.documents() if all(test(each) for test in tests)]
    return DocumentList(described(reader, found[offset : offset + limit]), len(found))


def described(reader: IndexReader, documents: Sequence[Document]) -> list[DocumentInfo]:
    names = reader.descriptions([each.id for each in documents])
    return [
        DocumentInfo(
            each.id,
            names[each.id].name,
            each.path,
            count_pages(reader, each),
            len(each.chunk_ids),
            datetime.fromtimestamp(each.modified_ns // 10**9, UTC) if each.modified_ns else None,
            from_json(each.metadata),
            each.error,
        )
        for each in documents
        if each.id in names
    ]


def outline_of(reader: IndexReader, document: Document) -> list[OutlineEntry]:
    """Each passage knows the headings above it, so a heading begins where it first differs from those before."""
    entries, above, last_page = [], list[str](), max(reader.pages(document.id), default=0)
    for passage in (each for each in reader.passages(document.chunk_ids) if each.headings):
        page = page_of(document, passage, last_page)
        for level, title in enumerate(passage.headings, 1):
            if passage.headings[:level] != above[:level]:
                entries.append(OutlineEntry(title, level, page))
        above = passage.headings
    return entries
