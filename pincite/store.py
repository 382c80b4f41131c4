"""A store: the object that wires a gateway, an indexer and a retriever to one folder."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

from pincite.settings import Settings, pdf_passwords, store_folder
from pincite.wiring import backend_for, gateway_for, workers_for
from pincite_gateway.arguments import check_type
from pincite_gateway.errors import InvalidRequest, NotFound
from pincite_indexer.backends.catalog_reader import CatalogReader
from pincite_indexer.pipeline.status import Status, kept_out, space_statuses, status
from pincite_indexer.progress import Progress, silent
from pincite_indexer.readers import can_read
from pincite_indexer.sources.paths import AnyPath, resolve
from pincite_indexer.store_folder import make_store_folder
from pincite_indexer.types import Metadata
from pincite_retriever.answer.ask import Asker
from pincite_retriever.answer.types import Answer, AskRequest, Turn
from pincite_retriever.browsing import DocumentPage, find_document, read_page
from pincite_retriever.explain.why import Why, why
from pincite_retriever.search import Retriever
from pincite_retriever.types import Mode, SearchRequest, SearchResult

if TYPE_CHECKING:
    from pincite_indexer.pipeline.indexer import Indexer, IndexReport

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
        make_store_folder(folder)
        self.folder = folder
        self.settings = settings
        self.gateway = gateway_for(settings, folder)
        self.backend = backend_for(settings, folder)
        self.catalog, self.reader = self.backend.catalog, self.backend.reader
        self.retriever = Retriever(self.reader, self.gateway, settings.search)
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
        passwords, spaces = [*_several("passwords", passwords), *pdf_passwords()], _several("spaces", spaces)
        with self._indexer(ray, spaces=spaces, ocr=ocr, passwords=passwords, progress=progress) as indexer:
            return indexer.index([resolve(path) for path in paths])

    def has_unfinished_work(self) -> bool:
        """Whether `resume` has anything to do."""
        catalog = self.catalog
        uploads = {str(file) for file in catalog.locations.uploads.glob("[!.]*") if can_read(file.name)}
        is_read = uploads <= catalog.documents.under(str(catalog.locations.uploads)).keys()
        return not is_read or bool(catalog.roots.unfinished()) or self._has_backlog()

    def resume(self, *, spaces: Sequence[str] = (), progress: Progress = silent) -> list[IndexReport]:
        """Index the uploads into `spaces`, finish each sync that was stopped, and work off the backlog."""
        catalog, reports = self.catalog, []

        def sync(roots: list[Path], spaces: Sequence[str], ocr: bool) -> None:
            with self._indexer(spaces=spaces, ocr=ocr, passwords=pdf_passwords(), progress=progress) as indexer:
                reports.append(indexer.index(roots, named=False))

        if catalog.locations.uploads.exists():
            sync([catalog.locations.uploads], spaces, self.settings.index.ocr)
        for options, roots in catalog.roots.unfinished().items():
            sync(list(map(Path, roots)), options.spaces, options.ocr)
        if self._has_backlog() and not any(report.waiting for report in reports):
            with self._indexer(progress=progress) as indexer:
                reports.append(indexer.fill())
        return reports

    def _has_backlog(self) -> bool:
        return any(space.backlog for space in space_statuses(CatalogReader(self.catalog).summary()))

    def add(
        self, name: str, text: str, metadata: Metadata | None = None, *, timeout: float | None = None
    ) -> IndexReport:
        """Add a document that is no file, or replace the one of that name. Searches can filter on its `metadata`."""
        with self._indexer(timeout=timeout) as indexer:
            return indexer.add(name, text, {} if metadata is None else metadata)

    def remove(self, *paths: AnyPath, timeout: float | None = None) -> int:
        """Forget files, folders or added documents, and return how many. The user's files are not touched."""
        from pincite_indexer.pipeline.removal import remove

        return remove(self.backend, paths, timeout)

    def add_space(self, space: str, *, ray: str | None = None, progress: Progress = silent) -> IndexReport:
        """Fill a space from the catalog, while the old one serves."""
        with self._indexer(ray, spaces=_several("space", [space]), progress=progress) as indexer:
            return indexer.fill()

    def use_space(self, space: str) -> str | None:
        """Have a complete space serve text. Returns the one that did."""
        from pincite_indexer.pipeline import switching

        check_type("space", space, str, "the ID of a space")
        return switching.use(self.backend, self.gateway, space)

    def drop_space(self, space: str) -> None:
        from pincite_indexer.pipeline import switching

        check_type("space", space, str, "the ID of a space")
        switching.drop(self.backend, space)

    def backup(self, folder: AnyPath) -> None:
        """Copy the store, as of one moment, to a new folder that can be opened anywhere."""
        from pincite_indexer.pipeline.backup import back_up

        back_up(self.catalog, store_folder(resolve(folder)))

    @contextmanager
    def _indexer(self, ray: str | None = None, **options: Any) -> Iterator[Indexer]:
        from pincite_indexer.pipeline.indexer import Indexer, Options

        settled = Options(
            ignore=self.settings.index.ignore,
            use_ignore_files=self.settings.index.use_ignore_files,
            retry_seconds=self.settings.policy.retry_seconds,
            **options,
        )
        with workers_for(self.settings, self.gateway, ray) as workers:
            yield Indexer(self.backend, self.gateway, workers, settled)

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
                image = resolve(image).read_bytes()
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
        check_type("page", page, Integral | None, "a whole number")
        return why(self.retriever, request, file, page, kept_out(self.catalog))

    def read(self, file: AnyPath, page: int = 1) -> DocumentPage:
        """The passages of one page of an indexed document, in reading order."""
        check_type("page", page, Integral, "a whole number")
        reader = self.reader()
        if not (document := find_document(reader, file)):
            raise NotFound(f"No indexed file matches {os.fspath(file)!r}. Use the `path` of a hit.")
        return read_page(reader, document, page)

    def status(self) -> Status:
        # The catalog answers even while Milvus is down. Only a stateless retriever, whose own is empty, must ask it.
        return status(CatalogReader(self.catalog) if self.catalog.spaces.all() else self.reader(), self.catalog)

    def close(self) -> None:
        self.gateway.close()
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _several(name: str, given: Sequence[str]) -> list[str]:
    check_type(name, given, Iterable, "a list of texts")
    texts = [given] if isinstance(given, str) else list(given)
    for text in texts:
        check_type(name, text, str, "made of texts")
    return texts


def _parsed(filters: FilterOptions) -> dict[str, Any]:
    parsed: dict[str, Any] = dict(filters)
    for name in parsed.keys() - FilterOptions.__annotations__.keys():
        known = ", ".join(FilterOptions.__annotations__)
        raise InvalidRequest(f"There is no option `{name}`. The filters are {known}.", param=name)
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
    check_type("history", history, Iterable, "a list of (question, answer) pairs")
    turns = []
    for turn in history:
        match turn:
            case [str() as asked, str() | None as answered]:
                turns.append(Turn(asked, answered))
            case _:
                raise InvalidRequest("`history` must be a list of (question, answer) pairs.", param="history")
    return AskRequest(question=question, history=tuple(turns), **_parsed(filters))
