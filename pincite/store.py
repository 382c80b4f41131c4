"""A store: the object that wires a gateway, an indexer and a retriever to one folder."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from pincite.settings import AnyPath, Settings, pdf_passwords
from pincite.wiring import gateway_for, indexes_for, workers_for
from pincite_gateway.errors import InvalidRequest, NotFound, StoreError
from pincite_indexer.files import CATALOG, CREATE_LOCK, KEYWORDS, UPLOADS, VECTORS
from pincite_indexer.progress import Progress, silent
from pincite_indexer.status import Status, status
from pincite_indexer.types import Metadata
from pincite_retriever.answer.ask import Asker
from pincite_retriever.answer.types import Answer, AskRequest, Turn
from pincite_retriever.browsing import DocumentPage, find_document, read_page
from pincite_retriever.search import Retriever
from pincite_retriever.types import Mode, SearchRequest, SearchResult
from pincite_retriever.why import Why, why

if TYPE_CHECKING:
    from pincite_indexer.indexer import Indexer, IndexReport

History = Sequence[tuple[str, str | None]]


class FilterOptions(TypedDict, total=False):
    path: str | None
    type: str | None
    after: date | str | None
    before: date | str | None
    metadata: Metadata | None


class Store:
    """Get one from `pincite.open`. It may be used from many threads."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        try:
            folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds a copy of the documents' text
        except OSError as error:
            raise StoreError(f"Cannot make the store folder {folder}: {error.strerror}. Choose another.") from None
        if not any((folder / name).exists() for name in (CATALOG, CREATE_LOCK)):
            for name in filter(lambda name: (folder / name).exists(), (KEYWORDS, VECTORS, UPLOADS)):
                raise StoreError(f"{folder} is no store, and a store would take over its {name}/. Name a new folder.")
        self.folder = folder
        self.settings = settings
        self.gateway = gateway_for(settings, folder)
        self.indexes = indexes_for(settings, folder)
        self.retriever = Retriever(self.indexes, self.gateway, settings.search)
        self.asker = Asker(self.retriever, settings.ask)

    def index(
        self,
        *paths: AnyPath,
        spaces: Sequence[str] = (),
        ocr: bool | None = None,
        passwords: Sequence[str] = (),
        ray: str | None = None,
        progress: Progress = silent,
    ) -> IndexReport:
        """Bring the store in line with these files and folders or, with none, with those that it knows.

        `passwords` are tried on locked PDFs, and are not kept. `ray` is the address of a cluster to work on.
        """
        ocr = self.settings.index.ocr if ocr is None else ocr
        passwords = [*_several(passwords), *pdf_passwords()]
        with self._indexer(ray, spaces=_several(spaces), ocr=ocr, passwords=passwords, progress=progress) as indexer:
            return indexer.index([Path(path) for path in paths])

    def add(
        self, name: str, text: str, metadata: Metadata | None = None, *, patience: float | None = None
    ) -> IndexReport:
        """Add a document that is no file, or replace the one of that name. Searches can filter on its `metadata`."""
        with self._indexer(patience=patience) as indexer:
            return indexer.add(name, text, metadata or {})

    def remove(self, *paths: AnyPath, patience: float | None = None) -> int:
        """Forget files, folders or added documents, and return how many. The user's files are not touched."""
        with self._indexer(patience=patience) as indexer:
            return indexer.remove([os.fspath(path) for path in paths])

    def add_space(self, space: str, *, ray: str | None = None, progress: Progress = silent) -> IndexReport:
        """Fill a space from the catalog, while the old one serves."""
        with self._indexer(ray, spaces=[space], progress=progress) as indexer:
            return indexer.fill()

    def use_space(self, space: str) -> str | None:
        """Have a complete space serve text. Returns the one that did."""
        from pincite_indexer import switching

        return switching.use(self.indexes, self.gateway, space)

    def drop_space(self, space: str) -> None:
        from pincite_indexer import switching

        switching.drop(self.indexes, space)

    def backup(self, folder: AnyPath) -> None:
        """Copy the store, as of one moment, to a new folder that can be opened anywhere."""
        target = Path(folder).expanduser()
        try:
            target.mkdir(0o700, parents=True, exist_ok=True)
            if any(target.iterdir()):
                raise InvalidRequest(f"{target} is not empty. Name a new folder for the backup.")
            self.indexes.catalog.database.copy_to(target / "draft.sqlite")
            if (self.folder / UPLOADS).exists():
                shutil.copytree(self.folder / UPLOADS, target / UPLOADS)
            (target / "draft.sqlite").rename(target / CATALOG)
        except OSError as error:
            raise StoreError(f"Cannot write the backup {target}: {error.strerror}.") from None

    @contextmanager
    def _indexer(self, ray: str | None = None, **options: Any) -> Iterator[Indexer]:
        from pincite_indexer.indexer import Indexer, Options

        settled = Options(
            ignore=self.settings.index.ignore, retry_seconds=self.settings.policy.retry_seconds, **options
        )
        with workers_for(self.settings, self.gateway, ray) as workers:
            yield Indexer(self.indexes, self.gateway, workers, settled)

    def search(
        self,
        query: str | None = None,
        *,
        image: AnyPath | bytes | None = None,
        k: int = 10,
        offset: int = 0,
        mode: Mode = "hybrid",
        space: str | None = None,
        rerank: bool = False,
        **filters: Unpack[FilterOptions],
    ) -> SearchResult:
        """The `k` best passages and pictures for some words or an `image`."""
        if not isinstance(image, bytes | None):
            try:
                image = Path(image).read_bytes()
            except OSError as error:
                raise InvalidRequest(f"Cannot open the picture {image!s}: {error.strerror}.", param="image") from None
        request = SearchRequest(
            query=query, image=image, k=k, offset=offset, mode=mode, space=space, rerank=rerank, **_parsed(filters)
        )
        return self.retriever.search(request)

    def ask(self, question: str, *, history: History = (), **filters: Unpack[FilterOptions]) -> Answer:
        """An answer with checked citations. For a follow-up, `history` has the (question, answer) pairs so far."""
        return self.asker.ask(_asked(question, history, filters))

    def ask_stream(
        self, question: str, *, history: History = (), **filters: Unpack[FilterOptions]
    ) -> Iterator[str | Answer]:
        """A chat model's words as they come, and last the checked `Answer`."""
        return self.asker.stream(_asked(question, history, filters))

    def why(
        self,
        query: str,
        file: AnyPath,
        *,
        page: int | None = None,
        k: int = 10,
        mode: Mode = "hybrid",
        space: str | None = None,
        rerank: bool = False,
        **filters: Unpack[FilterOptions],
    ) -> Why:
        """Why that file or page ranks where it does in that search, or is missing from it."""
        request = SearchRequest(query=query, k=k, mode=mode, space=space, rerank=rerank, **_parsed(filters))
        return why(self.retriever, request, str(file), page)

    def read(self, file: AnyPath, page: int = 1) -> DocumentPage:
        """The passages of one page of an indexed document, in reading order."""
        view = self.indexes.view()
        if not (document := find_document(view, os.fspath(file))):
            raise NotFound(f"No indexed file matches {os.fspath(file)!r}. Use the `path` of a hit.")
        return read_page(view, document, page)

    def status(self) -> Status:
        catalog = self.indexes.catalog  # a replica's own is empty
        return status(catalog if catalog.spaces.all() else self.indexes.view(), self.folder)

    def close(self) -> None:
        self.gateway.close()
        self.indexes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _several(given: Sequence[str]) -> Sequence[str]:
    return [given] if isinstance(given, str) else given


def _parsed(filters: FilterOptions) -> dict[str, Any]:
    parsed: dict[str, Any] = dict(filters)
    for name in ("after", "before"):
        if day := parsed.get(name):
            try:
                parsed[name] = datetime.fromisoformat(str(day)).date()
            except ValueError:
                raise InvalidRequest(
                    f"`{name}` is {day!r}. Write it as year-month-day: 2024-03-31.", param=name
                ) from None
    return parsed


def _asked(question: str, history: History, filters: FilterOptions) -> AskRequest:
    return AskRequest(question=question, history=tuple(Turn(*turn) for turn in history), **_parsed(filters))
