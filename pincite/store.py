"""A store: the object that wires a gateway, an indexer and a retriever to one folder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pincite.settings import AnyPath, Settings
from pincite.wiring import connect
from pincite_gateway.errors import StoreError
from pincite_indexer.indexes import Indexes
from pincite_indexer.progress import Progress, silent
from pincite_indexer.status import Status, status
from pincite_retriever.search import search
from pincite_retriever.types import Mode, SearchRequest, SearchResult

if TYPE_CHECKING:
    from pincite_indexer.indexer import IndexReport


class Store:
    """Get one from `pincite.open`. It may be used from many threads."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds a copy of the documents' text
        except OSError as error:
            raise StoreError(
                f"Cannot make the store folder {folder}: {error.strerror}. Choose another."
            ) from None
        self.folder = folder
        self.settings = settings
        self.gateway = connect(settings, folder)
        self.indexes = Indexes(folder)

    def index(self, *paths: AnyPath, spaces: Sequence[str] = (), progress: Progress = silent) -> IndexReport:
        """Bring the store in line with these files and folders."""
        from pincite_indexer.indexer import index

        spaces = [spaces] if isinstance(spaces, str) else spaces
        return index(
            self.indexes,
            self.gateway,
            [Path(path) for path in paths],
            spaces,
            progress,
            self.settings.policy.retry_seconds,
        )

    def search(
        self,
        query: str,
        *,
        k: int = 10,
        mode: Mode = "hybrid",
        path: str | None = None,
        space: str | None = None,
    ) -> SearchResult:
        """The `k` best passages, among the files that match the glob `path`."""
        return search(self.indexes, self.gateway, SearchRequest(query, k, mode, path, space))

    def status(self) -> Status:
        return status(self.indexes.catalog)

    def close(self) -> None:
        self.gateway.close()
        self.indexes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
