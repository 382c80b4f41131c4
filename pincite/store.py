"""A store: the object that wires a gateway, an indexer and a retriever to one folder."""

import os
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, cast

from pincite.settings import Settings, pdf_passwords, store_folder
from pincite.wiring import backend_for, gateway_for, workers_for
from pincite_gateway.arguments import check_type
from pincite_gateway.clients import current_client
from pincite_gateway.errors import InvalidRequest, NotFound
from pincite_gateway.system.threads import each_in_a_thread, in_a_thread
from pincite_indexer.backends import IndexReader
from pincite_indexer.backends.catalog_reader import CatalogReader
from pincite_indexer.metadata import GivenMetadata, check_metadata
from pincite_indexer.pipeline.status import Status, kept_out, status
from pincite_indexer.progress import Progress, silent
from pincite_indexer.readers import can_read
from pincite_indexer.sources.paths import AnyPath, resolve
from pincite_indexer.store_folder import make_store_folder
from pincite_indexer.types import Document
from pincite_retriever.answer.ask import Asker
from pincite_retriever.answer.generative.prompt import count_tokens
from pincite_retriever.answer.own_model import ContextRequest, PromptContext, Verdict, Widening, context_for, verdict_on
from pincite_retriever.answer.types import Answer, AskRequest, Turn
from pincite_retriever.binding import bound
from pincite_retriever.browsing import DocumentPage, find_document, read_page
from pincite_retriever.drawing import PIXELS, Size, page_picture
from pincite_retriever.listing import DocumentInfo, DocumentList, OutlineEntry, described, list_documents, outline_of
from pincite_retriever.nearest_file import suggestion
from pincite_retriever.search import Retriever
from pincite_retriever.types import Filters, Hit, Mode, SearchRequest, SearchResult
from pincite_retriever.why import Why, why

if TYPE_CHECKING:
    from pincite_indexer.pipeline.added import AddedText
    from pincite_indexer.pipeline.indexer import Indexer, IndexReport

History = Sequence[tuple[str, str | None]]


class FilterOptions(TypedDict, total=False):
    path: str | None
    folder: str | None
    documents: Sequence[int] | None
    type: str | None
    after: date | str | None
    before: date | str | None
    metadata: Mapping[str, Any] | None


class Store:
    """A folder that holds documents and their indexes. Get one from `pincite.open`. Many threads may share it.

    Every method raises a `PinciteError` when it fails: `InvalidRequest` for a bad argument, `SpaceMismatch` for a
    model that is not the index's, and `Unavailable` for a model that cannot be fetched or run. A method that changes
    the store first waits for any other that does. It gives up after `timeout` seconds, if it takes that argument.
    """

    def __init__(self, folder: Path, settings: Settings) -> None:
        make_store_folder(folder)
        self.folder, self.settings = folder, settings
        self.gateway, self.backend = gateway_for(settings, folder), backend_for(settings, folder)
        self.catalog = self.backend.catalog
        self.retriever = Retriever(self.reader, self.gateway, settings.search)
        self.asker = Asker(self.retriever, settings.ask)

    def reader(self) -> IndexReader:
        """The store as the current client may see it."""
        return bound(self.backend.reader(), current_client.get().binding)

    def index(
        self,
        *paths: AnyPath,
        metadata: GivenMetadata | None = None,
        spaces: Sequence[str] = (),
        ocr: bool | None = None,
        figures: bool | None = None,
        passwords: Sequence[str] = (),
        ray: str | None = None,
        progress: Progress = silent,
    ) -> IndexReport:
        """Bring the store in line with these files and folders or, with none, with all that it follows.

        `metadata` is set on these paths, for the files that they hold now or later. A value of None unsets its key.
        `spaces` are filled in place of the store's own. `ocr` and `figures`, which is for the pictures inside
        documents, override the settings. `passwords` are tried on locked PDFs, and are not kept. `ray` is the
        address of a cluster to work on. `progress` is told of each task.
        Returns a report of what changed. A path that does not exist raises, but a file that cannot be read is only
        listed in the report's `failed`.
        """
        passwords, spaces = _several("passwords", passwords), _several("spaces", spaces)
        with self._indexer(ray, passwords, ocr=ocr, figures=figures, spaces=spaces, progress=progress) as indexer:
            return indexer.index([resolve(path) for path in paths], metadata=metadata)

    def has_unfinished_work(self) -> bool:
        """Whether an upload is unread, a sync was stopped or a vector is owed, so that `resume` has work to do."""
        folder = self.catalog.locations.uploads
        known = self.catalog.documents.under(str(folder))

        def is_unread(file: Path) -> bool:
            is_hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
            if is_hidden or not (file.is_file() and (can_read(file.name) or not file.suffix)):
                return False
            return not (document := known.get(str(file))) or not (document.error or document.matches_file())

        unread = any(map(is_unread, folder.rglob("*")))
        return bool(unread or self.catalog.roots.unfinished() or self._has_backlog())

    def resume(self, *, spaces: Sequence[str] = (), progress: Progress = silent) -> list[IndexReport]:
        """Index the uploads into `spaces`, finish stopped syncs and work off the backlog. Returns each run's report."""
        reports = []
        if self.catalog.locations.uploads.exists():
            with self._indexer(spaces=spaces, progress=progress) as indexer:
                reports.append(indexer.index([self.catalog.locations.uploads], named=False))
        for options, roots in self.catalog.roots.unfinished().items():
            with self._indexer(**options._asdict(), progress=progress) as indexer:
                reports.append(indexer.index(list(map(Path, roots)), named=False))
        if self._has_backlog() and not any(report.waiting for report in reports):
            with self._indexer(progress=progress) as indexer:
                reports.append(indexer.fill())
        return reports

    def add(
        self, name: str, text: str, metadata: GivenMetadata | None = None, *, timeout: float | None = None
    ) -> IndexReport:
        """Add `text`, read as Markdown, under a `name` that is not an absolute path, and return the run's report.

        It replaces any document of that name. Searches can filter on its `metadata`, which overrides its front matter.
        """
        from pincite_indexer.pipeline.added import checked_text

        return self._add([checked_text(name, text, metadata)], timeout)

    def add_many(self, documents: Iterable[Mapping[str, Any]], *, timeout: float | None = None) -> IndexReport:
        """Like `add`, for `documents` that are each a dict of `name`, `text` and perhaps `metadata`.

        They are stored in one transaction, so either all are added or none is, and are embedded together.
        Returns the run's report.
        """
        from pincite_indexer.pipeline.added import checked_texts

        return self._add(checked_texts(documents), timeout)

    def add_file(
        self, name: str, data: bytes, metadata: GivenMetadata | None = None, *, timeout: float | None = None
    ) -> IndexReport:
        """Keep `data` as an upload with this file `name` and `metadata`, index it, and return the run's report.

        It replaces any upload of that name. It raises if files of that type cannot be read.
        """
        self.keep_upload(name, data, metadata)
        with self._indexer(timeout=timeout) as indexer:
            return indexer.index([self.catalog.locations.uploads], named=False)

    def keep_upload(self, name: str, data: bytes, metadata: GivenMetadata | None = None) -> Path:
        """The first half of `add_file`: save the `data` under its `name`, with `metadata`, and return its path."""
        from pincite.tenancy import own_metadata
        from pincite_indexer.pipeline.uploads import Uploads, check_upload

        check_upload(name, data)
        check_metadata(metadata := {} if metadata is None else metadata)
        return Uploads(self.catalog).keep(name, data, own_metadata(metadata), replace=True)

    def remove(self, *paths: AnyPath, timeout: float | None = None) -> int:
        """Forget files, folders or added documents, and return how many documents that was. No file is touched.

        If the store holds nothing from one of the paths, it raises and removes none.
        """
        from pincite_indexer.pipeline.removal import remove

        return remove(self.backend, paths, timeout)

    def add_space(self, space: str, *, ray: str | None = None, progress: Progress = silent) -> IndexReport:
        """Embed every chunk in the space with this ID, and return a report. `ray` and `progress` are as for `index`."""
        with self._indexer(ray, spaces=_several("space", [space]), progress=progress) as indexer:
            return indexer.fill()

    def use_space(self, space: str) -> str | None:
        """Have this space serve text queries, and return the ID of the one that did. It raises if vectors are owed."""
        from pincite_indexer.pipeline import switching

        return switching.use(self.backend, self.gateway, *_several("space", [space]))

    def drop_space(self, space: str) -> None:
        """Delete the vectors of this space. It raises if the space serves text queries."""
        from pincite_indexer.pipeline import switching

        switching.drop(self.backend, *_several("space", [space]))

    def backup(self, folder: AnyPath) -> None:
        """Copy the store, as of one moment, to a folder that can be opened anywhere. It raises if that is not empty."""
        from pincite_indexer.pipeline.backup import back_up

        back_up(self.catalog, store_folder(resolve(folder)))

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
        pictures: bool = True,
        **filters: Unpack[FilterOptions],
    ) -> SearchResult:
        """Return the `k` best passages and pictures, after the first `offset`, for a `query` or for an `image`.

        `mode` ranks by words, by meaning or by both. `space` is searched in place of the store's usual ones, and
        `rerank` has a slower model read the best passages. Without `pictures`, words find only passages, which is
        quicker. Only documents that pass all `filters` are searched.
        If a model is unavailable, a hybrid search goes on by keywords and says so in the result's `notes`.
        """
        if not isinstance(image, bytes | None):
            try:
                image = resolve(image).read_bytes()
            except OSError as error:
                raise InvalidRequest(f"Cannot open the picture {image!s}: {error.strerror}.", param="image") from None
        ranking: dict[str, Any] = {"mode": mode, "space": space, "rerank": rerank, "pictures": pictures}
        return self.retriever.search(
            SearchRequest(query=query, image=image, k=k, offset=offset, **ranking, **_parsed(filters))
        )

    def ask(self, question: str, *, history: History = (), **filters: Unpack[FilterOptions]) -> Answer:
        """Return an answer with checked citations, from the documents that pass the `filters`.

        For a follow-up, `history` has the (question, answer) pairs so far. The answer's text is None if none is found.
        """
        return self.asker.ask(_ask_request(question, history, filters))

    def ask_stream(
        self, question: str, *, history: History = (), **filters: Unpack[FilterOptions]
    ) -> Iterator[str | Answer]:
        """Like `ask`, but yield a chat model's words as they come, and then the checked `Answer`."""
        return self.asker.stream(_ask_request(question, history, filters))

    asearch = in_a_thread(search)
    aask = in_a_thread(ask)

    def aask_stream(
        self, question: str, *, history: History = (), **filters: Unpack[FilterOptions]
    ) -> AsyncGenerator[str | Answer]:
        """Like `ask_stream` with this `question`, `history` and `filters`, but yield to `async for`."""
        return each_in_a_thread(self.asker.stream(_ask_request(question, history, filters)))

    def context(
        self,
        query: str,
        *,
        tokens: int = 2000,
        widen: Widening = "neighbours",
        rerank: bool = False,
        count: Callable[[str], int] = count_tokens,
        **filters: Unpack[FilterOptions],
    ) -> PromptContext:
        """Return numbered, cited passages for a `query`, as a text of at most `tokens` for your own model's prompt.

        `widen` says what is added around each hit. `count` counts a text's tokens, and by default overestimates.
        `rerank` and the `filters` are as for `search`.
        """
        request = ContextRequest(query=query, tokens=tokens, widen=widen, rerank=rerank, **_parsed(filters))
        return context_for(self.retriever, request, count)

    def check(self, text: str, passages: PromptContext | SearchResult | Sequence[Hit]) -> Verdict:
        """Return which sentences of any `text` the `passages` support. A citation [n] in it names the nth passage."""
        hits = getattr(passages, "hits", passages)
        for hit in hits if isinstance(hits, Sequence) else [None]:
            check_type("passages", hit, Hit, "what `context` or `search` returned, or a list of hits")
        return verdict_on(self.retriever, text, [hit.chunk_id for hit in cast(Sequence[Hit], hits)])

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
        """Return why a `file`, or one `page` of it, ranks where it does. The other arguments are those of `search`."""
        request = SearchRequest(query=query, k=k, mode=mode, space=space, rerank=rerank, **_parsed(filters))
        check_type("page", page, Integral | None, "a whole number")
        return why(
            self.retriever, request, file, page, None if current_client.get().binding else kept_out(self.catalog)
        )

    def documents(self, *, offset: int = 0, limit: int = 100, **filters: Unpack[FilterOptions]) -> DocumentList:
        """Return up to `limit` of the documents that pass the `filters`, after the first `offset`, and their total."""
        return list_documents(self.reader(), Filters(**_parsed(filters)), offset, limit)

    def document(self, file: AnyPath) -> DocumentInfo:
        """Return what the store knows of one indexed `file`. It raises if there is none of that path or name."""
        return described(self.reader(), [self._find(file)])[0]

    def outline(self, file: AnyPath) -> list[OutlineEntry]:
        """Return the headings of an indexed `file`, each with its level and its page."""
        return outline_of(self.reader(), self._find(file))

    def read(self, file: AnyPath, page: int = 1) -> DocumentPage:
        """Return the passages of one `page` of an indexed `file`, in order. It raises if there is no such page."""
        check_type("page", page, Integral, "a whole number")
        return read_page(self.reader(), self._find(file), page)

    def page_picture(self, file: AnyPath, page: int = 1, size: Size = "normal") -> bytes:
        """Return a JPEG, of this `size`, of one `page` of an indexed `file`, which must be a PDF or a picture."""
        self.read(file, page)  # This raises if there is no such page.
        if size not in PIXELS:
            raise InvalidRequest(f"`size` must be one of {', '.join(PIXELS)}.", param="size")
        return page_picture(self._find(file), page, size, pdf_passwords())

    def status(self) -> Status:
        """Return what the store holds, what it could not read, what it keeps out and what it has yet to embed."""
        if current_client.get().binding:
            return status(self.reader(), self.catalog, is_whole=False)
        # The catalog answers even while Milvus is down. Only a stateless retriever, whose own is empty, asks Milvus.
        return status(CatalogReader(self.catalog) if self.catalog.spaces.all() else self.reader(), self.catalog)

    def close(self) -> None:
        """Release the store's files and connections. Leaving a `with` block calls this."""
        self.gateway.close()
        self.backend.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _find(self, file: AnyPath) -> Document:
        if not (document := find_document(reader := self.reader(), file)):
            nearest = suggestion(reader, Filters(path=os.fspath(file)))
            raise NotFound(f"No indexed file matches {os.fspath(file)!r}.{nearest} Use the `path` of a hit.")
        return document

    def _add(self, texts: list[AddedText], timeout: float | None) -> IndexReport:
        from pincite.tenancy import own_report, own_text

        is_bound = bool(current_client.get().binding)
        with self._indexer(timeout=timeout) as indexer:
            report = indexer.add([own_text(each, self.reader(), self.catalog) for each in texts] if is_bound else texts)
        return own_report(report, self.reader()) if is_bound else report

    def _has_backlog(self) -> bool:
        summary = CatalogReader(self.catalog).summary()
        return any(map(summary.backlog, summary.spaces.values()))

    @contextmanager
    def _indexer(self, ray: str | None = None, passwords: Sequence[str] = (), **given: Any) -> Iterator[Indexer]:
        from pincite_indexer.pipeline.indexer import Indexer, Options

        options = vars(self.settings.index) | {name: value for name, value in given.items() if value is not None}
        options |= {"passwords": [*passwords, *pdf_passwords()], "retry_seconds": self.settings.policy.retry_seconds}
        with workers_for(self.settings, self.gateway, ray) as workers:
            yield Indexer(self.backend, self.gateway, workers, Options(**options))


def _several(name: str, given: Sequence[str]) -> list[str]:
    check_type(name, given, Iterable, "a list of texts")
    texts = [given] if isinstance(given, str) else list(given)
    for text in texts:
        check_type(name, text, str, "given as text")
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


def _ask_request(question: str, history: History, filters: FilterOptions) -> AskRequest:
    check_type("history", history, Iterable, "a list of (question, answer) pairs")
    turns = []
    for turn in history:
        match turn:
            case [str() as asked, str() | None as answered]:
                turns.append(Turn(asked, answered))
            case _:
                raise InvalidRequest("`history` must be a list of (question, answer) pairs.", param="history")
    return AskRequest(question=question, history=tuple(turns), **_parsed(filters))
