"""What a search must know of a store before it begins. It is small, so a back end keeps it in memory."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import chain, islice

from pincite_gateway.errors import SpaceMismatch
from pincite_gateway.types import EmbeddingSpace, Modality, Probes


class ChunkMap:
    """Which document each chunk belongs to. A document's chunks have consecutive IDs, so one range describes them."""

    def __init__(self, documents: Iterable[tuple[int, int, int, int]]) -> None:
        """Each document is given as its first chunk's ID, its numbers of text and image chunks, and its own ID."""
        rows = sorted(documents)
        self._firsts = [first for first, _, _, _ in rows]
        self._ends = [first + texts + images for first, texts, images, _ in rows]
        self._documents = [document_id for _, _, _, document_id in rows]
        self.counts: dict[Modality, int] = {"text": sum(row[1] for row in rows), "image": sum(row[2] for row in rows)}
        self.documents = len(rows)
        self.total = sum(self.counts.values())

    def owner(self, chunk_id: int) -> int:
        """The ID of the chunk's document, or 0 for a chunk that has come or gone since this map was made."""
        at = bisect_right(self._firsts, chunk_id) - 1
        return self._documents[at] if at >= 0 and chunk_id < self._ends[at] else 0

    def sample(self, count: int) -> list[int]:
        """About `count` chunk IDs, evenly spaced through the store."""
        every_id = chain.from_iterable(map(range, self._firsts, self._ends, strict=True))
        return list(islice(every_id, 0, None, max(self.total // count, 1)))


@dataclass(frozen=True)
class Summary:
    spaces: dict[str, EmbeddingSpace]
    text_space: str | None  # This is the ID of the space that serves text queries.
    probes: Probes
    chunks: ChunkMap
    vectors: dict[tuple[str, Modality], int]  # This counts the chunks that have a vector, by space and modality.
    unread_pages: int  # This counts the scanned pages that are waiting for OCR.
    revision: Hashable  # It changes with any document, chunk or metadata, so it can be part of a cache's key.
    is_behind: bool = False  # If true, the catalog holds changes that the indexes lack.

    def backlog(self, space: EmbeddingSpace) -> int:
        """How many chunks have no vector in the space yet."""
        return sum(self.chunks.counts[lane] - self.vectors[space.id, lane] for lane in space.lanes)

    def space(self, space_id: str) -> EmbeddingSpace:
        if space_id not in self.spaces:
            known = ", ".join(map(repr, self.spaces)) or "none"
            raise SpaceMismatch(f"The query is of another space: id {known} in the index, but {space_id!r} now.")
        return self.spaces[space_id]
