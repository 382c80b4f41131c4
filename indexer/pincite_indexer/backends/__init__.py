"""A back end keeps the search indexes. There are two: `embedded`, which is the default, and `milvus`.

The indexer writes to the catalog, and tells the `Backend` when to catch up with it. The retriever has only an
`IndexReader`, which deals in plain values, so it works the same wherever the indexes are.
"""

from collections.abc import Collection, Hashable, Sequence
from typing import Protocol

from pincite_gateway.types import EmbedResult, Matrix, Modality
from pincite_indexer.backends.summary import Summary
from pincite_indexer.catalog import Catalog
from pincite_indexer.keywords import Field, Keyword
from pincite_indexer.types import ChunkDetails, Description, Document, PageStatus, Passage, Ranking, Scope


class KeywordReader(Protocol):
    @property
    def languages(self) -> tuple[str, ...]:
        """The languages of the store's documents, which decide how a query is stemmed."""

    def search_chunks(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> Ranking:
        """The best `k` chunks by BM25."""

    def search_pages(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> dict[range, float]:
        """The best `k` pages by BM25. Each is given as the range of its chunks' IDs."""

    def known_terms(self, field: Field, terms: Collection[str], scope: Scope | None) -> set[str]:
        """Those of the terms that some page has in that field."""

    def terms_starting(self, prefix: str, limit: int, scope: Scope | None) -> list[str]:
        """Up to `limit` terms of the documents' text that start with `prefix`, the most common first."""


class IndexReader(Hashable, Protocol):
    """The interface for reading. Any method raises `StoreError` if the store cannot be read."""

    def summary(self) -> Summary:
        """The store's spaces, and how much each of them holds."""

    def documents(self, ids: Sequence[int] | None = None) -> list[Document]:
        """The documents with these IDs or, with None, all of them in the order of their paths."""

    def descriptions(self, ids: Sequence[int]) -> dict[int, Description]:
        """The short name and the metadata of each of these documents that is still there, by its ID."""

    def find_documents(self, text: str, offset: int, limit: int) -> tuple[list[Document], int]:
        """One page of the documents whose path contains `text`, failed and new ones first, and their total number."""

    def pages(self, document_id: int) -> dict[int, PageStatus]:
        """How each page of a document was read, by page number."""

    def passages(self, chunk_ids: Sequence[int]) -> list[Passage]:
        """The chunks with these IDs, in the order given. A chunk that has just been removed is left out."""

    def details(self, chunk_id: int) -> ChunkDetails:
        """The parts of a chunk that are too large to fetch with every passage."""

    def keywords(self) -> KeywordReader:
        """The keyword index as it is now. A search asks for it once, and so sees one state of it throughout."""

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> list[int]:
        """Up to `k` chunks that may hold `literal` word for word. The caller must check that they do."""

    def search_vectors(self, query: EmbedResult, k: int, scope: Scope | None, lane: Modality = "text") -> Ranking:
        """The `k` nearest chunks. It raises `SpaceMismatch` if the query was not embedded as the index needs."""

    def vectors(self, space_id: str, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        """The IDs of the chunks that have a vector in the space, in the order given, and their vectors."""


class Backend(Protocol):
    """The interface for writing. Only the holder of the store's write lock may change the indexes."""

    catalog: Catalog

    def reader(self) -> IndexReader:
        """The store as a search should see it now. Anyone may call this."""

    def prepare(self) -> None:
        """Get ready for a change to the catalog, or refuse it."""

    def catch_up(self) -> None:
        """Make searchable what the catalog has gained. A long run calls this every few seconds."""

    def save(self, *, scrub: bool = False) -> None:
        """End a change, and with `scrub` wipe removed words. It raises `IndexDown` if the indexes are still behind."""

    def close(self, *, drop: bool = False) -> None:
        """Close the store. With `drop`, first delete the indexes that are kept outside the store's folder."""
