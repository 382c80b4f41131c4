"""What every page needs: the store behind it, and a few facts about this server."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from pincite_indexer.indexer import IndexReport
from pincite_indexer.indexes import View
from pincite_indexer.progress import Progress
from pincite_retriever.answer.ask import Asker
from pincite_retriever.search import Retriever


class Store(Protocol):
    folder: Path
    retriever: Retriever
    asker: Asker

    def index(self, *paths: Path, spaces: Sequence[str] = ..., progress: Progress = ...) -> IndexReport: ...

    def remove(self, *paths: str, patience: float | None = ...) -> int: ...


@dataclass(frozen=True)
class Site:
    store: Store
    upload_limit: int
    examples: Sequence[str] = ()
    spaces: Sequence[str] = ()  # for uploads; none means the store's own
    passwords: Sequence[str] = ()

    def view(self) -> View:
        return self.store.retriever.indexes.view()
