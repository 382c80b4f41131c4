"""A segment holds some of a space's vectors in a FAISS index. It never changes, so any thread may search it."""

import uuid
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import orjson
from numpy.typing import NDArray

from pincite_gateway.system.disk import make_private_folder
from pincite_gateway.types import EmbeddingSpace, Matrix

Ids = NDArray[np.int64]
REMOVED = 0  # This replaces the ID of a removed chunk. No real chunk has the ID 0.
DIMENSIONS_PER_CODE = 4  # Product quantization packs this many into 4 bits, so a vector is 32 times smaller.
COARSE_CANDIDATES = 800  # The coarse scan passes this many candidates on to the finer one.
# Before FAISS 1.16, which macOS 14 does not get, the coarse scan cannot take a filter.
_COARSE_SCAN_FILTERS = [int(part) for part in faiss.__version__.split(".")[:2]] >= [1, 16]


class Segment:
    def __init__(self, index: Any, ids: Ids) -> None:
        self.index, self.ids = index, ids
        self.size = int(np.count_nonzero(ids))
        self.exact = isinstance(index, faiss.IndexFlat)

    @staticmethod
    def empty(space: EmbeddingSpace, sample: Matrix | None = None) -> Segment:
        """Make an exact segment or, given a sample to train on, one that is compressed by product quantization."""
        metric = faiss.METRIC_L2 if space.metric == "l2" else faiss.METRIC_INNER_PRODUCT
        if sample is None:
            return Segment(faiss.IndexFlat(space.dimension, metric), np.zeros(0, np.int64))
        codes = -(-space.dimension // DIMENSIONS_PER_CODE)
        # A search scans a coarse copy of all vectors, and rescores the best with a finer copy of 4 bits a dimension.
        index = faiss.index_factory(codes * DIMENSIONS_PER_CODE, f"PQ{codes}x4fs,Refine(SQ4)", metric)
        index.train(_padded(sample, index.d))
        return Segment(index, np.zeros(0, np.int64))

    def without(self, removed: list[int]) -> Segment:
        if not (removed and self.size):
            return self
        return Segment(self.index, np.where(np.isin(self.ids, removed), REMOVED, self.ids))

    def plus(self, batches: Iterable[tuple[Ids, Matrix]]) -> Segment:
        """A copy with these batches of (IDs, vectors) added."""
        index, ids = None, [self.ids]
        for chunk_ids, vectors in batches:
            index = index or faiss.deserialize_index(faiss.serialize_index(self.index))
            index.add(_padded(vectors, index.d))
            ids.append(chunk_ids)
        return Segment(index, np.concatenate(ids)) if index else self

    def search(self, query: Matrix, k: int, allowed: NDArray[np.uint8] | None) -> tuple[Ids, Matrix]:
        """Find the `k` nearest vectors among the positions whose bit is set in `allowed`.

        This is pre-filtering. A filter that was applied after the search could leave none of the top k.
        """
        allowed = self._live if allowed is None else allowed
        selector = None if allowed is None else faiss.IDSelectorBitmap(len(allowed), faiss.swig_ptr(allowed))
        options = faiss.SearchParameters(sel=selector) if selector else None
        index = self.index
        if not self.exact and options and not _COARSE_SCAN_FILTERS:
            index = index.refine_index  # The finer copy can be filtered too, and is slower to scan.
        elif not self.exact:
            coarse = options  # FAISS holds only a pointer to these options, so a variable must keep them alive.
            options = faiss.IndexRefineSearchParameters(
                k_factor=max(COARSE_CANDIDATES / k, 4), base_index_params=coarse
            )
        [scores], [positions] = index.search(_padded(query, index.d), k, params=options)
        found = positions >= 0  # FAISS pads a short result with -1.
        return self.ids[positions[found]], scores[found]

    def bitmap(self, wanted: NDArray[np.bool_]) -> NDArray[np.uint8]:
        """Turn a flag for each chunk ID into a bit for each position in this segment, as FAISS needs."""
        return np.packbits(wanted.take(self.ids, mode="clip"), bitorder="little")

    @cached_property
    def positions(self) -> dict[int, int]:
        return dict(zip(self.ids.tolist(), range(len(self.ids)), strict=True))

    @cached_property
    def _live(self) -> NDArray[np.uint8] | None:
        return np.packbits(self.ids != REMOVED, bitorder="little") if self.size < len(self.ids) else None


def _padded(vectors: Matrix, width: int) -> Matrix:
    return vectors if vectors.shape[1] == width else np.pad(vectors, [(0, 0), (0, width - vectors.shape[1])])


def save(file: Path, header: dict[str, Any], segment: Segment) -> None:
    """Write a line of JSON, the IDs and the index. Python does the I/O, as FAISS cannot open every path on Windows."""
    ids, index = segment.ids.astype("<i8").data, faiss.serialize_index(segment.index).data
    make_private_folder(file.parent)
    draft = file.with_suffix(f".{uuid.uuid4().hex}.draft")
    try:
        with draft.open("wb") as stream:
            checksum = zlib.crc32(index, zlib.crc32(ids))
            stream.writelines([orjson.dumps(header | {"count": len(ids), "checksum": checksum}), b"\n", ids, index])
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def load(file: Path) -> tuple[dict[str, Any], Segment] | None:
    """Read a segment and its header, or return None if the file is missing or damaged."""
    try:
        with file.open("rb") as stream:
            header = orjson.loads(stream.readline(4096))
            start, checksum = stream.tell(), 0
            while piece := stream.read(2**18):  # FAISS trusts whatever it reads, so verify the checksum first.
                checksum = zlib.crc32(piece, checksum)
            if checksum != header["checksum"]:
                return None
            stream.seek(start)
            ids = np.frombuffer(stream.read(8 * header["count"]), "<i8")
            return header, Segment(faiss.read_index(faiss.PyCallbackIOReader(stream.read, 2**18)), ids)
    except OSError, ValueError, KeyError, TypeError, RuntimeError:
        return None
