"""A store's catalog together with the indexes that are derived from it."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from pincite_gateway.types import EmbeddingSpace, Modality
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Reach
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.keyword_index import KeywordIndex

if TYPE_CHECKING:
    from pincite_indexer.vector_index import VectorIndex


class Indexes:
    def __init__(self, folder: Path) -> None:
        self.catalog = Catalog(folder)
        self.keywords = KeywordIndex(self.catalog)
        self._vectors: dict[EmbeddingSpace, VectorIndex] = {}
        self._coverage: dict[tuple[str, Modality], tuple[Reach, tuple[int, int]]] = {}
        self._opening = threading.Lock()

    def vectors(self, space: EmbeddingSpace) -> VectorIndex:
        with self._opening:
            if space not in self._vectors:
                from pincite_indexer.vector_index import VectorIndex  # keyword search does without FAISS

                self._vectors[space] = VectorIndex(self.catalog, space)
            return self._vectors[space]

    def coverage(self, space: EmbeddingSpace, modality: Modality) -> tuple[int, int]:
        """How many chunks of a modality have a vector in the space, and how many there are."""
        reach = self.catalog.database.reach()
        known = self._coverage.get((space.id, modality))
        if known is None or known[0] != reach:
            if space.lanes == ["text"]:  # the usual case, which the indexes can answer without counting
                done, total = len(self.vectors(space)), len(self.keywords)
            else:
                total = self.catalog.chunks.count(modality)
                done = total - self.catalog.embeddings.count_owed(Lane(space.id, modality, ""))
            known = self._coverage[space.id, modality] = reach, (done, total)
        return known[1]

    def close(self) -> None:
        self.catalog.database.close()
