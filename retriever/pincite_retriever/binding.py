"""A view of a store that holds only the documents that pass a metadata filter.

A key that is bound to a filter gets this reader, and every route and page reads through it. None of them has to
remember the filter, so none can forget it.
"""

import math
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from pincite_gateway.types import EmbedResult, Matrix, Modality
from pincite_indexer.backends import IndexReader, KeywordReader
from pincite_indexer.backends.in_memory import described, find_among
from pincite_indexer.backends.summary import ChunkMap, Summary
from pincite_indexer.keywords import Field, Keyword
from pincite_indexer.metadata import from_json
from pincite_indexer.short_names import reversed_path
from pincite_indexer.types import ChunkDetails, Description, Document, PageStatus, Passage, Ranking, Scope
from pincite_retriever.metadata_filter import metadata_matcher


class Visible(NamedTuple):
    documents: dict[int, Document]
    reversed_paths: list[str]
    chunks: ChunkMap
    scope: Scope


def bound(reader: IndexReader, binding: dict[str, Any]) -> IndexReader:
    return BoundReader(reader, orjson.dumps(binding)) if binding else reader


@dataclass(frozen=True)
class BoundReader:
    """A scope that is passed in was made from this reader's own documents, so only a missing one is filled in."""

    whole: IndexReader
    binding: bytes  # The filter is kept as JSON, so that the reader can be part of a cache's key.

    @property
    def _visible(self) -> Visible:
        return _visible(self, self.whole.summary().revision)

    def summary(self) -> Summary:
        whole = self.whole.summary()
        documents, _, chunks, _ = _visible(self, whole.revision)
        # While there is a backlog, these documents are taken to have their share of it.
        vectors = {
            (space, lane): math.ceil(chunks.counts[lane] * count / max(whole.chunks.counts[lane], 1))
            for (space, lane), count in whole.vectors.items()
        }
        pages = (page for each in documents for page in self.whole.pages(each).values()) if whole.unread_pages else ()
        return replace(
            whole, chunks=chunks, vectors=vectors, unread_pages=sum(each.state == "unread" for each in pages)
        )

    def documents(self, ids: Sequence[int] | None = None) -> list[Document]:
        visible = self._visible.documents
        return [each for each in self.whole.documents(ids) if each.id in visible]

    def descriptions(self, ids: Sequence[int]) -> dict[int, Description]:
        """A short name tells a document from these others only, or it would reveal a hidden one of the same name."""
        in_order = self._visible.reversed_paths
        return {each.id: described(each, reversed_path(each.path), in_order) for each in self.documents(ids)}

    def find_documents(self, text: str, offset: int, limit: int) -> tuple[list[Document], int]:
        return find_among(self.documents(), text, offset, limit)

    def pages(self, document_id: int) -> dict[int, PageStatus]:
        return self.whole.pages(document_id) if document_id in self._visible.documents else {}

    def passages(self, chunk_ids: Sequence[int]) -> list[Passage]:
        return self.whole.passages(self._own(chunk_ids))

    def details(self, chunk_id: int) -> ChunkDetails:
        return self.whole.details(chunk_id) if self._own([chunk_id]) else ChunkDetails([], None)

    def keywords(self) -> KeywordReader:
        return _BoundKeywords(self.whole.keywords(), self._visible.scope)

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> list[int]:
        return self._own(self.whole.search_literal(literal, k, scope or self._visible.scope))

    def search_vectors(self, query: EmbedResult, k: int, scope: Scope | None, lane: Modality = "text") -> Ranking:
        scope = scope or self._visible.scope
        return self.whole.search_vectors(query, k, scope, lane) if scope.documents else {}

    def vectors(self, space_id: str, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        return self.whole.vectors(space_id, self._own(chunk_ids))

    def _own(self, chunk_ids: Sequence[int]) -> list[int]:
        return list(filter(self._visible.chunks.owner, chunk_ids))


@dataclass(frozen=True)
class _BoundKeywords:
    whole: KeywordReader
    scope: Scope

    @property
    def languages(self) -> tuple[str, ...]:
        return self.whole.languages

    def search_chunks(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> Ranking:
        return self.whole.search_chunks(keywords, k, scope or self.scope) if self.scope.documents else {}

    def search_pages(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> dict[range, float]:
        return self.whole.search_pages(keywords, k, scope or self.scope) if self.scope.documents else {}

    def known_terms(self, field: Field, terms: Collection[str], scope: Scope | None) -> set[str]:
        return self.whole.known_terms(field, terms, scope or self.scope) if self.scope.documents else set()

    def terms_starting(self, prefix: str, limit: int, scope: Scope | None) -> list[str]:
        return self.whole.terms_starting(prefix, limit, scope or self.scope) if self.scope.documents else []


@lru_cache(maxsize=256)
def _visible(reader: BoundReader, revision: Hashable) -> Visible:
    passes = metadata_matcher(orjson.loads(reader.binding))
    documents = [each for each in reader.whole.documents() if passes(from_json(each.metadata))]
    chunks = ChunkMap((each.first_chunk, each.texts, each.images, each.id) for each in documents if each.first_chunk)
    paths = sorted(reversed_path(each.path) for each in documents)
    return Visible({each.id: each for each in documents}, paths, chunks, Scope.of(documents))
