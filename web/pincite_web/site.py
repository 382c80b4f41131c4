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

    def reader(self) -> IndexReader:
        return self.store.retriever.reader()
