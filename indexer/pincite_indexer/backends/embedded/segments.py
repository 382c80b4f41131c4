"""A segment: some of a space's vectors in a FAISS index that never changes, so any thread may search it."""

from __future__ import annotations

import uuid
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import faiss
import numpy as np
import orjson
from numpy.typing import NDArray

from pincite_gateway.system.disk import make_private_folder
from pincite_gateway.types import EmbeddingSpace, Matrix

Ids = NDArray[np.int64]
GONE = 0  # in place of the ID of a chunk that has been removed; no chunk has it
PER_CODE = 4  # dimensions in each 4-bit code, which makes a vector 32 times smaller
COARSE = 800  # candidates from the scan
_COARSE_SCAN_FILTERS = [int(part) for part in faiss.__version__.split(".")[:2]] >= [1, 16]  # not so on macOS 14


class Segment:
    def __init__(self, index: Any, ids: Ids) -> None:
        self.index, self.ids = index, ids
        self.size = int(np.count_nonzero(ids))
        self.exact = isinstance(index, faiss.IndexFlat)

    @staticmethod
    def empty(space: EmbeddingSpace, sample: Matrix | None = None) -> Segment:
        """Exact or, given a sample to learn its codes from, compressed by product quantization."""
        metric = faiss.METRIC_L2 if space.metric == "l2" else faiss.METRIC_INNER_PRODUCT
        if sample is None:
            return Segment(faiss.IndexFlat(space.dimension, metric), np.zeros(0, np.int64))
        codes = -(-space.dimension // PER_CODE)
        # A very coarse copy is scanned whole, and its best are sorted again by a finer one, of 4 bits a dimension.
        index = faiss.index_factory(codes * PER_CODE, f"PQ{codes}x4fs,Refine(SQ4)", metric)
        index.train(_padded(sample, index.d))
        return Segment(index, np.zeros(0, np.int64))

    def without(self, removed: list[int]) -> Segment:
        return (
            Segment(self.index, np.where(np.isin(self.ids, removed), GONE, self.ids)) if removed and self.size else self
        )

    def plus(self, batches: Iterable[tuple[Ids, Matrix]]) -> Segment:
        """A copy with these batches of (IDs, vectors) added."""
        index, ids = None, [self.ids]
        for chunk_ids, vectors in batches:
            index = index or faiss.deserialize_index(faiss.serialize_index(self.index))
            index.add(_padded(vectors, index.d))
            ids.append(chunk_ids)
        return Segment(index, np.concatenate(ids)) if index else self

    def search(self, query: Matrix, k: int, allowed: NDArray[np.uint8] | None) -> tuple[Ids, Matrix]:
        """`allowed` has a bit for each position. The filter goes inside the search: applied afterwards, it
        could leave none of the top k."""
        allowed = self._live if allowed is None else allowed
        selector = None if allowed is None else faiss.IDSelectorBitmap(len(allowed), faiss.swig_ptr(allowed))
        options = faiss.SearchParameters(sel=selector) if selector else None
        index = self.index
        if not self.exact and options and not _COARSE_SCAN_FILTERS:
            index = index.refine_index  # The finer copy can be filtered too, and is slower to scan.
        elif not self.exact:
            coarse = options  # FAISS holds only a pointer to it, so a name must keep it alive.
            options = faiss.IndexRefineSearchParameters(k_factor=max(COARSE / k, 4), base_index_params=coarse)
        [scores], [positions] = index.search(_padded(query, index.d), k, params=options)
        found = positions >= 0  # FAISS pads a short result with -1
        return self.ids[positions[found]], scores[found]

    def bitmap(self, wanted: NDArray[np.bool_]) -> NDArray[np.uint8]:
        """From a flag for each chunk ID to a bit for each position."""
        return np.packbits(wanted.take(self.ids, mode="clip"), bitorder="little")

    @cached_property
    def positions(self) -> dict[int, int]:
        return dict(zip(self.ids.tolist(), range(len(self.ids)), strict=True))

    @cached_property
    def _live(self) -> NDArray[np.uint8] | None:
        return np.packbits(self.ids != GONE, bitorder="little") if self.size < len(self.ids) else None


def _padded(vectors: Matrix, width: int) -> Matrix:
    return vectors if vectors.shape[1] == width else np.pad(vectors, [(0, 0), (0, width - vectors.shape[1])])


class Saved(NamedTuple):
    header: dict[str, Any]
    segment: Segment


def save(file: Path, header: dict[str, Any], segment: Segment) -> None:
    """A line of JSON, the IDs, and the index. Python does the I/O: FAISS cannot open every name on Windows."""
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


def load(file: Path) -> Saved | None:
    """None if it is missing or damaged."""
    try:
        with file.open("rb") as stream:
            header = orjson.loads(stream.readline(4096))
            start, checksum = stream.tell(), 0
            while piece := stream.read(2**18):  # FAISS trusts what it reads, so check it first
                checksum = zlib.crc32(piece, checksum)
            if checksum != header["checksum"]:
                return None
            stream.seek(start)
            ids = np.frombuffer(stream.read(8 * header["count"]), "<i8")
            return Saved(header, Segment(faiss.read_index(faiss.PyCallbackIOReader(stream.read, 2**18)), ids))
    except (OSError, ValueError, KeyError, TypeError, RuntimeError):
        return None
