"""A store's catalog together with the indexes that are derived from it."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import TYPE_CHECKING

from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.catalog import Catalog
from pincite_indexer.keyword_index import KeywordIndex

if TYPE_CHECKING:
    from pincite_indexer.vector_index import VectorIndex


class Indexes:
    def __init__(self, folder: Path) -> None:
        self.catalog = Catalog(folder)
        self.keywords = KeywordIndex(self.catalog)
        self._vectors: dict[EmbeddingSpace, VectorIndex] = {}
        self._opening = threading.Lock()

    def vectors(self, space: EmbeddingSpace) -> VectorIndex:
        with self._opening:
            if space not in self._vectors:
                from pincite_indexer.vector_index import VectorIndex  # keyword search does without FAISS

                self._vectors[space] = VectorIndex(self.catalog, space)
            return self._vectors[space]

    def close(self) -> None:
        self.catalog.database.close()
