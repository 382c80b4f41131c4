"""The embedded indexes. Whoever finds one behind the catalog brings it up to date, so they are their own view."""

from __future__ import annotations

import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import orjson

from pincite_gateway.types import EmbeddingSpace, Modality, fingerprint
from pincite_indexer.backends.embedded.keyword_index import KeywordIndex, Snapshot
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Watermark
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.store_folder import VECTORS

if TYPE_CHECKING:
    from pincite_indexer.backends.embedded.vector_index import VectorIndex

MOST_UNSAVED = 20_000  # vectors; each reader holds those in memory, uncompressed


class EmbeddedIndexes:
    def __init__(self, folder: Path) -> None:
        self.catalog = catalog = Catalog(folder)
        self.documents, self.spaces, self.chunks = catalog.documents, catalog.spaces, catalog.chunks
        self.roots = catalog.roots
        self._folder = folder / VECTORS
        self._keywords = KeywordIndex(catalog, folder)
        self._vectors: dict[EmbeddingSpace, VectorIndex] = {}
        self._coverage: dict[tuple[str, Modality], tuple[Watermark, tuple[int, int]]] = {}
        self._opening = threading.Lock()
        self._saved = 0  # the catalog's count of embeddings, when they were last saved

    def view(self) -> Self:
        return self

    def prepare(self) -> None:
        self._saved = self.catalog.database.watermark().embeddings
        for draft in self._folder.glob("*.draft"):  # of a run that was killed
            draft.unlink(missing_ok=True)

    def catch_up(self) -> None:
        self._keywords.catch_up()
        if self.catalog.database.watermark().embeddings - self._saved >= MOST_UNSAVED:
            self.save()

    def save(self) -> None:
        self._saved = self.catalog.database.watermark().embeddings
        files = {self._file(space): space for space in self.spaces.all().values()}
        for dropped in set(self._folder.glob("*.faiss")) - files.keys():
            dropped.unlink(missing_ok=True)
        for file, space in files.items():
            if not self._is_recent(file):
                self.vectors(space).save()
        self._keywords.sweep()

    def scrub(self) -> None:
        self._keywords.scrub()
        self.save()

    def release(self) -> None:
        """These keep nothing outside it."""

    def close(self) -> None:
        self.catalog.database.close()

    def keywords(self) -> Snapshot:
        return self._keywords.catch_up(wait=False)

    def vectors(self, space: EmbeddingSpace) -> VectorIndex:
        with self._opening:
            if space not in self._vectors:
                from pincite_indexer.backends.embedded.vector_index import (
                    VectorIndex,  # keyword search does without FAISS
                )

                self._vectors[space] = VectorIndex(self.catalog, space, self._file(space))
            return self._vectors[space]

    def count_owed(self, lane: Lane) -> int:
        return self.catalog.count_owed(lane)

    def coverage(self, space: EmbeddingSpace, modality: Modality) -> tuple[int, int]:
        watermark = self.catalog.database.watermark()
        known = self._coverage.get((space.id, modality))
        if known is None or known[0] != watermark:
            total, lane = self.documents.count_chunks(modality), Lane.of(space, modality)
            # Counting a long backlog is slow, and an index with one lane knows its own size.
            done = len(self.vectors(space)) if len(space.lanes) == 1 else total - self.count_owed(lane)
            known = self._coverage[space.id, modality] = watermark, (done, total)
        return known[1]

    def revision(self) -> tuple[int, int]:
        watermark = self.catalog.database.watermark()
        return watermark.chunks, watermark.removals

    def is_behind(self) -> bool:
        return False

    def _file(self, space: EmbeddingSpace) -> Path:
        return self._folder / f"{fingerprint(id=space.id)}.faiss"

    def _is_recent(self, file: Path) -> bool:
        """Told by the file's first line, so that a small change loads no index."""
        with suppress(OSError, ValueError, KeyError, TypeError), file.open("rb") as stream:
            header = orjson.loads(stream.readline(4096))
            saved, now = Watermark(*header["watermark"]), self.catalog.database.watermark()
            changes = now.embeddings - saved.embeddings + now.removals - saved.removals
            return self.catalog.database.has_passed(saved) and changes < header["save_after"]
        return False
