"""A store's catalog together with the indexes that are derived from it."""

from __future__ import annotations

import shutil
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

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

    def save_vectors(self, space: EmbeddingSpace) -> None:
        """It looks at the file's first line before it loads anything, so that a small change stays quick."""
        with suppress(OSError, ValueError, KeyError, TypeError), self.catalog.vector_file(space.id).open("rb") as file:
            header = orjson.loads(file.readline(4096))
            saved, now = Reach(*header["reach"]), self.catalog.database.reach()
            changes = now.embeddings - saved.embeddings + now.removals - saved.removals
            if 0 <= changes < header["save_after"]:
                return
        self.vectors(space).save()

    def discard_if_ahead(self) -> None:
        """A catalog that was put back from a copy would soon reuse the IDs that these files know as others."""
        if self.keywords.is_ahead():
            shutil.rmtree(self.catalog.folder / "vectors", ignore_errors=True)
            self.keywords.catch_up()

    def coverage(self, space: EmbeddingSpace, modality: Modality) -> tuple[int, int]:
        """How many chunks of a modality have a vector in the space, and how many there are."""
        reach = self.catalog.database.reach()
        known = self._coverage.get((space.id, modality))
        if known is None or known[0] != reach:
            total = self.catalog.chunks.count(modality)
            if len(space.lanes) == 1:
                done = len(self.vectors(space))
            else:
                done = total - self.catalog.embeddings.count_owed(Lane(space.id, modality, ""))
            known = self._coverage[space.id, modality] = reach, (done, total)
        return known[1]

    def close(self) -> None:
        self.catalog.database.close()
