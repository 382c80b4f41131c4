"""What a back end must do. There are two: `embedded`, which is the default, and `milvus`.

The indexer writes to the catalog, and tells `Indexes` when to catch up with it. The retriever reads a `View`.
"""

from collections.abc import Hashable, Sequence
from typing import Protocol

from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix, Modality
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.documents import Documents
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.catalog.roots import Roots
from pincite_indexer.catalog.spaces import StoredSpaces
from pincite_indexer.types import Mark, Passage, Ranking, Scope


class Indexes(Protocol):
    """A catalog, and the indexes that are derived from it. All but `view` are for the store's one writer."""

    catalog: Catalog

    def view(self) -> "View":
        """The store as a search should see it now."""

    def prepare(self) -> None:
        """Comes before any change to the catalog."""

    def catch_up(self) -> None:
        """Makes searchable what the catalog has gained. A long run calls it every few seconds."""

    def save(self) -> None:
        """Ends a change. It raises `IndexDown` if the indexes are still behind the catalog."""

    def scrub(self) -> None:
        """Leaves no word of a removed document behind."""

    def release(self) -> None:
        """Deletes whatever is kept outside the store's folder. The catalog can make it again."""

    def close(self) -> None: ...


class KeywordSearch(Protocol):
    def search(self, query: str, k: int, scope: Scope | None) -> Ranking:
        """The best chunks by BM25."""

    def search_both(self, query: str, k: int, scope: Scope | None) -> tuple[Ranking, Ranking]:
        """The best chunks, and the best whole documents by their IDs."""

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> Ranking:
        """The chunks that may hold `literal` word for word."""


class VectorSearch(Protocol):
    space: EmbeddingSpace

    def search(self, query: EmbedResult, k: int, lane: Modality = "text", scope: Scope | None = None) -> Ranking:
        """The nearest chunks. It refuses a query that is not of its space."""

    def vectors_of(self, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        """Those of the chunks that have a vector here, in the order given, and their vectors."""


class Passages(Protocol):
    def passages(self, ids: Sequence[int]) -> list[Passage]:
        """In the order given. A chunk that has just been removed is left out."""

    def on_page(self, document_id: int, page: int) -> list[int]: ...

    def containing(self, text: str, limit: int, scope: Scope | None) -> list[int]:
        """By reading every chunk, so only for what has no terms: a query of punctuation alone."""

    def marks(self, chunk_id: int) -> list[Mark]: ...

    def picture(self, chunk_id: int) -> bytes | None: ...


class Contents(Protocol):
    """What a store holds. The catalog itself is one of these."""

    documents: Documents
    spaces: StoredSpaces
    roots: Roots

    def count_owed(self, lane: Lane) -> int:
        """How many chunks have no vector in the lane yet."""


class View(Contents, Hashable, Protocol):
    @property
    def chunks(self) -> Passages: ...

    def keywords(self) -> KeywordSearch: ...

    def vectors(self, space: EmbeddingSpace) -> VectorSearch: ...

    def coverage(self, space: EmbeddingSpace, modality: Modality) -> tuple[int, int]:
        """How many chunks of a modality have a vector in the space, and how many there are."""

    def revision(self) -> Hashable:
        """It changes when the documents do."""

    def is_behind(self) -> bool:
        """Whether the catalog is known to hold changes that this view lacks."""
