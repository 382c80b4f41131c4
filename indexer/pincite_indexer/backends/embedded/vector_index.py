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

COMPRESS_FROM = 20_000  # vectors; below this, an exact scan takes about a millisecond
SAVE_AFTER = 2_000  # changes; a compressed index is not written out again for fewer
SAMPLE = 20_000
EXACT_SCOPE = 500  # a filter that leaves no more chunks than this is answered from the catalog


def candidates_for(k: int) -> int:
    return 20 + k + k // 2


class _State(NamedTuple):
    saved: Segment
    recent: Segment
    watermark: Watermark
    saved_watermark: Watermark
    trained_on: int
    stamp: object  # of the file that `saved` came from


class VectorIndex:
    def __init__(self, catalog: Catalog, space: EmbeddingSpace, file: Path) -> None:
        self.space = space
        self._catalog = catalog
        self._file = file
        self._belongs_to = fingerprint(space=space)
        self._lock = threading.Lock()
        self._state: _State | None = None

    def __len__(self) -> int:
        state = self._current()
        return state.saved.size + state.recent.size

    def search(self, query: EmbedResult, k: int, lane: Modality = "text", scope: Scope | None = None) -> Ranking:
        vector, state = query_vector(self.space, query), self._current()
        faiss.omp_set_num_threads(1)  # for this thread: one query gains nothing from more, and stalls on a busy core
        found: Ranking = {}
        for segment in filter(lambda each: each.size, (state.saved, state.recent)):
            allowed, few = self._allowed(segment, lane, scope, state.watermark)
            if segment.exact:
                ids, scores = segment.search(vector, k, allowed)
                if self.space.metric == "l2":
                    scores = -np.sqrt(scores.clip(0))  # FAISS gives the distance squared
            else:
                proposed = segment.search(vector, candidates_for(k), allowed)[0] if few is None else few
                held, matrix = self._from_catalog(proposed.tolist())
                ids, scores = np.array(held, np.int64), exact_scores(self.space, matrix, vector)
            found.update(zip(ids.tolist(), scores.tolist(), strict=True))
        in_order = state.saved.exact and not state.recent.size
        return found if in_order else dict(sorted(found.items(), key=lambda item: -item[1])[:k])

    def vectors_of(self, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        saved = (self._state or self._current()).saved
        if saved.exact:
            with suppress(KeyError):  # the quick way, for a small store that is up to date
                return chunk_ids, saved.index.reconstruct_batch(np.array([saved.positions[each] for each in chunk_ids]))
        return self._from_catalog(chunk_ids)

    def save(self) -> None:
        """For the store's writer. Searches go on meanwhile, from the old file."""
        state = self._current()
        now, saved = state.watermark, state.saved_watermark
        if (now.embeddings, now.removals) == (saved.embeddings, saved.removals):
            return
        # Codes that were learned from a small or a since-removed part would fit the rest badly.
        still_fits = 0.7 * max(len(state.saved.ids), state.trained_on) < len(self) < 4 * state.trained_on
        try:
            if still_fits and not state.saved.exact:
                self._write(
                    state.saved.plus(self._batches(state.saved_watermark, state.watermark)),
                    state.watermark,
                    state.trained_on,
                )
            else:
                self._write(*self._built())
        except OSError as error:
            raise StoreError(
                f"Cannot write {self._file}: {error.strerror}. Check the disk; nothing is lost."
            ) from error

    def _current(self) -> _State:
        state, watermark = self._state, self._catalog.database.watermark()
        if state and state.watermark == watermark and state.stamp == self._stamp():
            return state
        if not self._lock.acquire(blocking=not state or state.watermark != watermark):
            return state  # type: ignore[return-value]  # another thread is loading a newer file with the same vectors
        try:
            state = self._state
            if not (state and state.stamp == self._stamp() and self._catalog.database.has_passed(state.watermark)):
                state = self._loaded()
            old, new = state.watermark, self._catalog.database.watermark()
            removed = self._catalog.chunks.removed_between(old.removals, new.removals)
            recent = state.recent.without(removed).plus(self._batches(old, new))
            self._state = state._replace(saved=state.saved.without(removed), recent=recent, watermark=new)
            return self._state
        finally:
            self._lock.release()

    def _loaded(self) -> _State:
        """From its file or, if that is missing, damaged or from another catalog, from the catalog."""
        stamp, saved = self._stamp(), segments.load(self._file)
        if (
            saved
            and saved.header["belongs_to"] == self._belongs_to
            and self._catalog.database.has_passed(Watermark(*saved.header["watermark"]))
        ):
            segment, watermark, trained_on = (
                saved.segment,
                Watermark(*saved.header["watermark"]),
                saved.header["trained_on"],
            )
        else:
            segment, watermark, trained_on = self._built()
            with suppress(OSError):
                self._write(segment, watermark, trained_on)
            stamp = self._stamp()
        return _State(segment, Segment.empty(self.space), watermark, watermark, trained_on, stamp)

    def _built(self) -> tuple[Segment, Watermark, int]:
        watermark, size = self._catalog.database.watermark(), self._catalog.embeddings.count(self.space.id)
        sample = None
        if size >= COMPRESS_FROM:
            sample = as_matrix(self.space, self._catalog.embeddings.sample(self.space.id, max(size // SAMPLE, 1)))
        return Segment.empty(self.space, sample).plus(self._batches(Watermark(), watermark)), watermark, size

    def _write(self, segment: Segment, watermark: Watermark, trained_on: int) -> None:
        header = {"belongs_to": self._belongs_to, "watermark": list(watermark), "trained_on": trained_on}
        segments.save(self._file, header | {"save_after": 1 if segment.exact else SAVE_AFTER}, segment)

    def _stamp(self) -> object:
        try:
            stat = self._file.stat()
        except OSError:
            return None
        return stat.st_ino, stat.st_mtime_ns, stat.st_size

    def _allowed(
        self, segment: Segment, lane: Modality, scope: Scope | None, watermark: Watermark
    ) -> tuple[NDArray[np.uint8] | None, Ids | None]:
        """A bit for each position that may be found, and the IDs too if they are few."""
        both_lanes = len(self.space.lanes) > 1  # texts and pictures score in different ranges, so each is ranked alone
        if not scope and not both_lanes:
            return None, None
        cache, key = scope.cache if scope else {}, (self.space.id, lane, segment.exact)
        if key not in cache or cache[key][0] is not segment:
            wanted = np.zeros(watermark.chunks + 2, bool)
            for run in scope.chunks if scope else [range(1, watermark.chunks + 1)]:
                wanted[run.start : min(run.stop, watermark.chunks + 1)] = True
            if both_lanes:
                wanted &= np.isin(np.arange(len(wanted)), self._catalog.chunks.image_ids()) == (lane == "image")
            cache[key] = (
                segment,
                segment.bitmap(wanted),
                np.flatnonzero(wanted) if wanted.sum() <= EXACT_SCOPE else None,
            )
        return cache[key][1:]  # type: ignore[no-any-return]

    def _batches(self, old: Watermark, new: Watermark) -> Iterator[tuple[Ids, Matrix]]:
        for chunk_ids, packed in self._catalog.embeddings.between(self.space.id, old.embeddings, new.embeddings):
            yield np.array(chunk_ids), as_matrix(self.space, packed)

    def _from_catalog(self, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        held, packed = self._catalog.embeddings.of_chunks(self.space.id, chunk_ids)
        return held, as_matrix(self.space, packed)
