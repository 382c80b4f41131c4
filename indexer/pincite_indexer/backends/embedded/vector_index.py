"""One FAISS index for one space. It is derived from the catalog, and catches up with it before each search.

It has two segments: a saved one, and an exact one in memory for what has come since. The saved one is exact
while the space is small. After that it is compressed, and only proposes candidates, which are then scored
exactly from the catalog's own vectors.
"""

import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from pincite_gateway.errors import StoreError
from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix, Modality, fingerprint
from pincite_indexer.backends.embedded import segments
from pincite_indexer.backends.embedded.segments import Ids, Segment
from pincite_indexer.backends.scoring import as_matrix, exact_scores, query_vector
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Watermark
from pincite_indexer.types import Ranking, Scope

COMPRESS_FROM = 20_000  # Below this many vectors, an exact scan takes about a millisecond.
SAVE_AFTER = 2_000  # A compressed index is written out again only after this many changes.
TRAINING_SAMPLE = 20_000  # Product quantization is trained on about this many vectors.
EXACT_SCOPE = 500  # If a filter leaves at most this many chunks, they are all scored exactly from the catalog.


class _State(NamedTuple):
    saved: Segment
    recent: Segment
    watermark: Watermark
    saved_watermark: Watermark
    trained_on: int
    file_version: object  # This tells when another process has replaced the file that `saved` came from.


class VectorIndex:
    def __init__(self, catalog: Catalog, space: EmbeddingSpace, file: Path) -> None:
        self.space = space
        self._catalog = catalog
        self._file = file
        self._belongs_to = fingerprint(space=space)
        self._lock = threading.Lock()
        self._state: _State | None = None

    def search(self, query: EmbedResult, k: int, lane: Modality = "text", scope: Scope | None = None) -> Ranking:
        vector, state = query_vector(self.space, query), self._current()
        faiss.omp_set_num_threads(1)  # One query gains nothing from more threads, and would stall on a busy core.
        found: Ranking = {}
        for segment in filter(lambda each: each.size, (state.saved, state.recent)):
            allowed, few = self._allowed(segment, lane, scope, state.watermark)
            if segment.exact:
                ids, scores = segment.search(vector, k, allowed)
                if self.space.metric == "l2":
                    scores = -np.sqrt(scores.clip(0))  # FAISS gives the square of the distance.
            else:
                # A compressed index ranks only roughly, so ask it for more than k, and score those exactly.
                proposed = segment.search(vector, 20 + k + k // 2, allowed)[0] if few is None else few
                held, matrix = self._from_catalog(proposed.tolist())
                ids, scores = np.array(held, np.int64), exact_scores(self.space, matrix, vector)
            found.update(zip(ids.tolist(), scores.tolist(), strict=True))
        in_order = state.saved.exact and not state.recent.size
        return found if in_order else dict(sorted(found.items(), key=lambda item: -item[1])[:k])

    def vectors_of(self, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        saved = (self._state or self._current()).saved
        if saved.exact:
            with suppress(KeyError):  # An exact segment has the vectors in memory, unless a chunk is newer than it.
                return chunk_ids, saved.index.reconstruct_batch(np.array([saved.positions[each] for each in chunk_ids]))
        return self._from_catalog(chunk_ids)

    def save(self) -> None:
        """Write the index to its file. Only the store's writer calls this, and searches use the old file meanwhile."""
        state = self._current()
        now, saved, size = state.watermark, state.saved_watermark, state.saved.size + state.recent.size
        if (now.embeddings, now.removals) == (saved.embeddings, saved.removals):
            return
        # Retrain the quantizer if the space has grown or shrunk much, since its codes would no longer fit the vectors.
        still_fits = 0.7 * max(len(state.saved.ids), state.trained_on) < size < 4 * state.trained_on
        try:
            if still_fits and not state.saved.exact:
                self._write(state.saved.plus(self._batches(saved, now)), now, state.trained_on)
            else:
                self._write(*self._build())
        except OSError as error:
            raise StoreError(f"Cannot write {self._file}: {error.strerror}. Check the disk; nothing is lost.") from None

    def _current(self) -> _State:
        state, watermark = self._state, self._catalog.database.watermark()
        is_current = state and state.watermark == watermark
        # If another thread is loading a newer file with the same vectors, there is no need to wait for it.
        if state and is_current and (state.file_version == self._file_version() or self._lock.locked()):
            return state
        with self._lock:
            state = self._state
            is_same_file = state and state.file_version == self._file_version()
            if not (state and is_same_file and self._catalog.database.has_passed(state.watermark)):
                state = self._load()
            old, new = state.watermark, self._catalog.database.watermark()
            removed = self._catalog.chunks.removed_between(old.removals, new.removals)
            recent = state.recent.without(removed).plus(self._batches(old, new))
            self._state = state._replace(saved=state.saved.without(removed), recent=recent, watermark=new)
            return self._state

    def _load(self) -> _State:
        """Read the index from its file, or rebuild it if the file is missing, damaged or from another catalog."""
        file_version = self._file_version()
        header, segment = segments.load(self._file) or ({}, None)
        watermark, trained_on = Watermark(*header.get("watermark", ())), header.get("trained_on", 0)
        if not (segment and header["belongs_to"] == self._belongs_to and self._catalog.database.has_passed(watermark)):
            segment, watermark, trained_on = self._build()
            with suppress(OSError):
                self._write(segment, watermark, trained_on)
            file_version = self._file_version()
        return _State(segment, Segment.empty(self.space), watermark, watermark, trained_on, file_version)

    def _build(self) -> tuple[Segment, Watermark, int]:
        watermark, size = self._catalog.database.watermark(), self._catalog.embeddings.count(self.space.id)
        sample = None
        if size >= COMPRESS_FROM:
            every = max(size // TRAINING_SAMPLE, 1)
            sample = as_matrix(self.space, self._catalog.embeddings.sample(self.space.id, every))
        return Segment.empty(self.space, sample).plus(self._batches(Watermark(), watermark)), watermark, size

    def _write(self, segment: Segment, watermark: Watermark, trained_on: int) -> None:
        header = {"belongs_to": self._belongs_to, "watermark": list(watermark), "trained_on": trained_on}
        segments.save(self._file, header | {"save_after": 1 if segment.exact else SAVE_AFTER}, segment)

    def _file_version(self) -> object:
        try:
            stat = self._file.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size

    def _allowed(
        self, segment: Segment, lane: Modality, scope: Scope | None, watermark: Watermark
    ) -> tuple[NDArray[np.uint8] | None, Ids | None]:
        """Make the filter for a search: a bit for each allowed position, and the chunk IDs too if they are few."""
        both_lanes = len(self.space.lanes) > 1  # Texts and pictures score in different ranges, so each is ranked alone.
        if not scope and not both_lanes:
            return None, None
        cache, key = scope.cache if scope else {}, (self.space.id, lane, segment.exact)
        if key not in cache or cache[key][0] is not segment:
            wanted = np.zeros(watermark.chunks + 2, bool)
            for run in scope.chunks if scope else [range(1, watermark.chunks + 1)]:
                wanted[run.start : min(run.stop, watermark.chunks + 1)] = True
            if both_lanes:
                wanted &= np.isin(np.arange(len(wanted)), self._catalog.chunks.image_ids()) == (lane == "image")
            few = np.flatnonzero(wanted) if wanted.sum() <= EXACT_SCOPE else None
            cache[key] = segment, segment.bitmap(wanted), few
        return cache[key][1:]  # type: ignore[no-any-return]

    def _batches(self, old: Watermark, new: Watermark) -> Iterator[tuple[Ids, Matrix]]:
        for chunk_ids, packed in self._catalog.embeddings.between(self.space.id, old.embeddings, new.embeddings):
            yield np.array(chunk_ids), as_matrix(self.space, packed)

    def _from_catalog(self, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        held, packed = self._catalog.embeddings.of_chunks(self.space.id, chunk_ids)
        return held, as_matrix(self.space, packed)
