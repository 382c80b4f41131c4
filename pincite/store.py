"""A store: the object that wires a gateway, an indexer and a retriever to one folder."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pincite.settings import AnyPath, Settings, pdf_passwords
from pincite.wiring import connect
from pincite_gateway.errors import InvalidRequest, StoreError
from pincite_indexer.indexes import Indexes
from pincite_indexer.progress import Progress, silent
from pincite_indexer.status import Status, status
from pincite_retriever.search import Retriever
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
        self.retriever = Retriever(self.indexes, self.gateway, settings.search)

    def index(
        self,
        *paths: AnyPath,
        spaces: Sequence[str] = (),
        ocr: bool | None = None,
        passwords: Sequence[str] = (),
        progress: Progress = silent,
    ) -> IndexReport:
        """Bring the store in line with these files and folders. `passwords` are tried on locked PDFs, and not kept."""
        from pincite_indexer.indexer import Options, index

        options = Options(
            spaces=_several(spaces),
            ocr=self.settings.index.ocr if ocr is None else ocr,
            passwords=[*_several(passwords), *pdf_passwords()],
            retry_seconds=self.settings.policy.retry_seconds,
        )
        return index(self.indexes, self.gateway, [Path(path) for path in paths], options, progress)

    def search(
        self,
        query: str | None = None,
        *,
        image: AnyPath | bytes | None = None,
        k: int = 10,
        mode: Mode = "hybrid",
        path: str | None = None,
        space: str | None = None,
    ) -> SearchResult:
        """The `k` best passages and pictures for some words or an `image`, among the files that match `path`."""
        if not isinstance(image, bytes | None):
            try:
                image = Path(image).read_bytes()
            except OSError as error:
                raise InvalidRequest(
                    f"Cannot open the picture {image!s}: {error.strerror}.", param="image"
                ) from None
        return self.retriever.search(SearchRequest(query, image, k, mode, path, space))

    def status(self) -> Status:
        return status(self.indexes.catalog)

    def close(self) -> None:
        self.gateway.close()
        self.indexes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _several(given: Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given
