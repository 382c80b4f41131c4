"""The embedded back end, which is also its own reader. A search that finds an index behind the catalog updates it."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import orjson

from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix, Modality, fingerprint
from pincite_indexer.backends.catalog_reader import CatalogReader
from pincite_indexer.backends.embedded.keyword_index import KeywordIndex
from pincite_indexer.backends.embedded.keyword_snapshot import Snapshot
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Watermark
from pincite_indexer.store_folder import VECTORS
from pincite_indexer.terms import terms
from pincite_indexer.types import Ranking, Scope

if TYPE_CHECKING:
    from pincite_indexer.backends.embedded.vector_index import VectorIndex

MOST_UNSAVED_VECTORS = 20_000  # Each process that searches holds the unsaved vectors in memory, uncompressed.


class EmbeddedBackend(CatalogReader):
    def __init__(self, folder: Path) -> None:
        super().__init__(Catalog(folder))
        self._folder = folder / VECTORS
        self._keywords = KeywordIndex(self.catalog, folder)
        self._vector_indexes: dict[EmbeddingSpace, VectorIndex] = {}
        self._opening = threading.Lock()
        self._embeddings_saved = 0

    def keywords(self) -> Snapshot:
        return self._keywords.catch_up(wait=False)

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> list[int]:
        if not terms(literal):  # Punctuation is not indexed, so every chunk must be scanned for it.
            return self.catalog.chunks.containing(literal, k, scope)
        return self.keywords().search_literal(literal, k, scope)

    def search_vectors(self, query: EmbedResult, k: int, scope: Scope | None, lane: Modality = "text") -> Ranking:
        return self._vector_index(self.summary().space(query.space.id)).search(query, k, lane, scope)

    def vectors(self, space_id: str, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        return self._vector_index(self.summary().space(space_id)).vectors_of(chunk_ids)

    def reader(self) -> Self:
        return self

    def prepare(self) -> None:
        self._embeddings_saved = self.catalog.database.watermark().embeddings
        for draft in self._folder.glob("*.draft"):  # A run that was killed may have left a half-written file.
            draft.unlink(missing_ok=True)

    def catch_up(self) -> None:
        self._keywords.catch_up()
        if self.catalog.database.watermark().embeddings - self._embeddings_saved >= MOST_UNSAVED_VECTORS:
            self.save()

    def save(self, *, scrub: bool = False) -> None:
        if scrub:
            self._keywords.scrub()
        self._embeddings_saved = self.catalog.database.watermark().embeddings
        files = {self._file(space): space for space in self.catalog.spaces.all().values()}
        for dropped in set(self._folder.glob("*.faiss")) - files.keys():
            dropped.unlink(missing_ok=True)
        for file, space in files.items():
            if not self._is_recent(file):
                self._vector_index(space).save()
        self._keywords.sweep()

    def close(self, *, drop: bool = False) -> None:
        self.catalog.database.close()

    def _vector_index(self, space: EmbeddingSpace) -> VectorIndex:
        with self._opening:
            if space not in self._vector_indexes:
                # FAISS is slow to import, and a keyword search does without it.
                from pincite_indexer.backends.embedded.vector_index import VectorIndex

                self._vector_indexes[space] = VectorIndex(self.catalog, space, self._file(space))
            return self._vector_indexes[space]

    def _file(self, space: EmbeddingSpace) -> Path:
        return self._folder / f"{fingerprint(id=space.id)}.faiss"

    def _is_recent(self, file: Path) -> bool:
        """Whether the index file is so recent that saving it again is not worthwhile. Only its header is read."""
        with suppress(OSError, ValueError, KeyError, TypeError), file.open("rb") as stream:
            header = orjson.loads(stream.readline(4096))
            saved, now = Watermark(*header["watermark"]), self.catalog.database.watermark()
            changes = now.embeddings - saved.embeddings + now.removals - saved.removals
            return self.catalog.database.has_passed(saved) and changes < header["save_after"]
        return False
