"""One FAISS index for one space. It is derived from the catalog, and catches up with it before each search."""

import threading
import zlib

import faiss
import numpy as np
import orjson

from pincite_gateway.errors import SpaceMismatch
from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix, Modality, fingerprint
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Reach
from pincite_indexer.compatibility import check
from pincite_indexer.types import Ranking, Scope


class VectorIndex:
    def __init__(self, catalog: Catalog, space: EmbeddingSpace) -> None:
        self.space = space
        self._catalog = catalog
        self._file = catalog.folder / "vectors" / f"{fingerprint(id=space.id)}.faiss"
        self._belongs_to = fingerprint(catalog=catalog.database.identity, space=space)
        self._lock = threading.Lock()
        self._index, self._reach = self._load() or (self._empty(), Reach())

    def __len__(self) -> int:
        with self._lock:
            self._catch_up()
            return int(self._index.ntotal)

    def search(self, query: EmbedResult, k: int, lane: Modality = "text", scope: Scope | None = None) -> Ranking:
        check(self.space, query.space, query.embedder, "query")
        vectors = np.array([vector.values for vector in query.vectors], np.float32)
        if vectors.shape[1] != self.space.dimension:
            raise SpaceMismatch(
                f"Space {self.space.id!r} has dimension {self.space.dimension}, but the query's vector "
                f"has {vectors.shape[1]}. Embed the query with `pincite.embed`."
            )
        # The filter goes inside the search. Applied afterwards, it could leave none of the top k.
        allowed = set(scope.chunks) if scope else None
        barred: list[int] = []
        if len(self.space.lanes) > 1:  # a space's texts and pictures score in different ranges: rank each alone
            images = self._catalog.chunks.image_ids()
            if lane == "image":
                allowed = set(images) if allowed is None else allowed.intersection(images)
            elif allowed is None:
                barred = images
            else:
                allowed -= set(images)
        options = None
        if barred or allowed is not None:
            listed = faiss.IDSelectorBatch(np.fromiter(barred if allowed is None else allowed, np.int64))
            options = faiss.SearchParameters(sel=listed if allowed is not None else faiss.IDSelectorNot(listed))
        faiss.omp_set_num_threads(1)  # for this thread. One query gains nothing from more, and stalls on a busy core.
        with self._lock:
            self._catch_up()
            scores, ids = self._index.search(
                self._prepared(vectors if len(vectors) == 1 else vectors.mean(axis=0, keepdims=True)), k, params=options
            )
        if self.space.metric == "l2":
            scores = -np.sqrt(scores.clip(0))  # higher is better in every metric
        found = ids >= 0  # FAISS pads a short result with -1
        return dict(zip(ids[found].tolist(), scores[found].tolist(), strict=True))

    def vectors_of(self, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        """Those of the chunks that have a vector here, and their vectors."""
        with self._lock:
            try:
                return chunk_ids, self._index.reconstruct_batch(np.array(chunk_ids, np.int64))
            except RuntimeError:  # some are still in the backlog
                held = self._catalog.embeddings.among(self.space.id, chunk_ids, self._reach.embeddings)
                return held, self._index.reconstruct_batch(np.array(held, np.int64))

    def save(self) -> None:
        """For the store's writer. Python does the I/O, since FAISS cannot open every file name on Windows."""
        with self._lock:
            self._catch_up()
            data = faiss.serialize_index(self._index)
            header = {"belongs_to": self._belongs_to, "reach": list(self._reach), "checksum": zlib.crc32(data)}
        self._file.parent.mkdir(exist_ok=True)
        draft = self._file.with_suffix(".draft")
        with draft.open("wb") as file:
            file.write(orjson.dumps(header) + b"\n")
            file.write(data)
        draft.replace(self._file)

    def _catch_up(self) -> None:
        old, new = self._reach, self._catalog.database.reach()
        if new == old:
            return
        if self._index.ntotal and (removed := self._catalog.chunks.removed_between(old.removals, new.removals)):
            self._index.remove_ids(np.array(removed))
        for chunk_ids, packed in self._catalog.embeddings.between(self.space.id, old.embeddings, new.embeddings):
            vectors = np.frombuffer(packed, "<f4").reshape(len(chunk_ids), -1)
            self._index.add_with_ids(self._prepared(vectors), np.array(chunk_ids))
        self._reach = new

    def _prepared(self, vectors: Matrix) -> Matrix:
        if self.space.metric == "cosine":
            faiss.normalize_L2(vectors)  # between unit vectors, the inner product is the cosine
        return vectors

    def _empty(self) -> faiss.Index:
        metric = faiss.METRIC_L2 if self.space.metric == "l2" else faiss.METRIC_INNER_PRODUCT
        return faiss.index_factory(self.space.dimension, "IDMap2,Flat", metric)

    def _load(self) -> tuple[faiss.Index, Reach] | None:
        """None if the file is missing, damaged, or from another catalog: it is then rebuilt."""
        try:
            with self._file.open("rb") as file:
                header, data = orjson.loads(file.readline()), file.read()
            reach = Reach(*header["reach"])
            sound = (header["belongs_to"], header["checksum"]) == (self._belongs_to, zlib.crc32(data))
        except (OSError, ValueError, KeyError, TypeError):
            return None
        if not sound or reach.is_ahead_of(self._catalog.database.reach()):
            return None
        return faiss.deserialize_index(np.frombuffer(data, np.uint8)), reach
