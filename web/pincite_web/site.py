"""What every page needs: the store behind it, and a few facts about this server."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pincite_indexer.backends import IndexReader
from pincite_retriever.answer.ask import Asker
from pincite_retriever.search import Retriever
from pincite_retriever.why import Why
from pincite_web.background import Background


class Store(Protocol):
    folder: Path
    retriever: Retriever
    asker: Asker

    def why(self, query: str, file: str, *, page: int | None = ..., rerank: bool = ...) -> Why: ...

    def remove(self, *paths: str, timeout: float | None = ...) -> int: ...


@dataclass(frozen=True)
class Site:
    store: Store
    background: Background
    upload_limit: int
    examples: Sequence[str] = ()
    passwords: Sequence[str] = ()
    picture_examples: Sequence[str] = ()  # These describe pictures, so they are offered for search and not for ask.

    def reader(self) -> IndexReader:
        return self.store.retriever.reader()

    def pictures_owed(self) -> int:
        """How many pictures no space has a vector for yet, while the background thread is at work."""
        if not self.background.busy:
            return 0
        return max(self.reader().summary().chunks.counts["image"] - self.pictures_embedded(), 0)

    def pictures_embedded(self) -> int:
        vectors = self.reader().summary().vectors
        return max((count for (_, lane), count in vectors.items() if lane == "image"), default=0)
