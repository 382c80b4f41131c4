"""All that changes a store. Each change is made by its one writer: plan, read, then work off the backlog."""

import hashlib
import logging
import shutil
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath, PureWindowsPath

import orjson

from pincite_gateway.errors import IndexDown, InvalidRequest, NotFound, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.ruler import Ruler
from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.backlog import Backlog
from pincite_indexer.catalog.documents import Document
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.chunker import MAX_CHUNK_TOKENS, chunk
from pincite_indexer.files import EVAL, UPLOADS
from pincite_indexer.indexes import Indexes
from pincite_indexer.plan import image_spaces, make_plan
from pincite_indexer.progress import Progress, silent
from pincite_indexer.sync import RECIPE, Changes, Method, Sync
from pincite_indexer.terms import language_of
from pincite_indexer.types import Metadata, Reading, Source
from pincite_indexer.walk import Found, printable, walk
from pincite_indexer.workers import Workers
from pincite_indexer.writer import sole_writer

log = logging.getLogger("pincite")

MAX_NAME_CHARACTERS = 1000


@dataclass(frozen=True)
class Options:
    spaces: Sequence[str] = ()
    ocr: bool = True
    passwords: Sequence[str] = ()
    ignore: Sequence[str] = ()
    retry_seconds: float = 60
    patience: float | None = None  # seconds to wait for another writer; None is as long as it takes
    progress: Progress = silent


@dataclass
class IndexReport(Changes):
    skipped: dict[str, int] = field(default_factory=dict)  # by cause
    chunks: int = 0  # in the whole store
    pages: dict[str, int] = field(default_factory=dict)  # in the whole store, by state
    embedded: int = 0  # inputs that a model was given in this run
    without_vector: int = 0  # chunks that are owed a vector and have none in any space
    waiting: dict[str, str] = field(default_factory=dict)  # space: why its backlog could not be worked off
    unsent: str | None = None  # why Milvus has not been given all of this
    seconds: float = 0

    @property
    def complete(self) -> bool:
        return not (self.failed or self.without_vector or self.unsent)


class Indexer:
    def __init__(self, indexes: Indexes, gateway: Gateway, workers: Workers, options: Options) -> None:
        self._indexes, self._catalog, self._gateway, self._options = indexes, indexes.catalog, gateway, options
        self._backlog = Backlog(indexes, gateway, workers, options.progress, options.retry_seconds)
        self._workers = workers
        self._started = time.perf_counter()

    def index(self, paths: Sequence[Path]) -> IndexReport:
        """With no paths, it syncs the known ones, and what `remove` forgot there stays forgotten."""
        with sole_writer(self._indexes, self._options.patience):
            plan = make_plan(self._catalog, self._gateway, self._options.spaces)
            walks, missing = self._walks([path.expanduser().resolve() for path in paths])
            self._adopt(plan)
            sync = Sync(self._indexes, self._workers, self._method(plan), self._options.progress)
            sync.changes.failed |= missing
            # Quickest first: keywords, then the vectors of what has been read, and only then scans and pictures.
            sync.read_files(walks)
            self._backlog.fill(_lanes(plan, "text"))
            sync.read_scans()
            if not self._options.spaces:
                plan += image_spaces(self._catalog, self._gateway)
            report = self._finish(plan, sync.changes)
        report.skipped = dict(sum((found.skipped for found in walks), Counter()))
        return report

    def add(self, name: str, text: str, metadata: Metadata) -> IndexReport:
        """A document that is no file. Its text is read as Markdown, and it replaces any of the same name."""
        from pincite_indexer.readers.text import markdown_part

        _check_own(name, text, metadata)
        with sole_writer(self._indexes, self._options.patience):
            plan = make_plan(self._catalog, self._gateway, self._options.spaces)
            self._adopt(plan)
            chunks = list(chunk([markdown_part(text.replace("\r\n", "\n"))], self._method(plan).ruler))
            source, digest = Source(name, len(text.encode()), time.time_ns()), hashlib.sha256(text.encode()).hexdigest()
            known = bool(self._catalog.documents.at(name))
            self._catalog.documents.store(
                Reading(source, digest, chunks, language=language_of(each.text or "" for each in chunks)),
                RECIPE,
                metadata,
            )
            self._indexes.catch_up()
            return self._finish(plan, Changes(added=int(not known), updated=int(known)))

    def fill(self) -> IndexReport:
        """Adds the spaces of the options, and fills them from the catalog. No file is read."""
        with sole_writer(self._indexes, self._options.patience):
            plan = make_plan(self._catalog, self._gateway, self._options.spaces)
            self._adopt(plan)
            return self._finish(plan, Changes())

    def remove(self, names: Sequence[str]) -> int:
        """Forgets files, folders and own documents, and scrubs their text from every file of the store."""
        documents = self._catalog.documents
        with sole_writer(self._indexes, self._options.patience):
            targets = dict(map(self._named, names))
            ids = {document.id for found in targets.values() for document in found.values()}
            outside = (path for path in map(Path, targets) if not path.is_relative_to(self._catalog.folder))
            documents.remove(ids, forget=[str(path) for path in outside if path.is_absolute()])
            for file in (Path(path) for found in targets.values() for path in found):
                if file.parent == self._catalog.folder / UPLOADS:
                    file.unlink(missing_ok=True)
            self._tidy()
            for copy in self._catalog.folder.glob(f"{EVAL}/" + "[0-9a-f]" * 24):  # `pincite eval` may have made one
                shutil.rmtree(copy, ignore_errors=True)
            self._catalog.database.reclaim()
            try:
                self._indexes.scrub()
            except IndexDown as error:
                raise IndexDown(
                    f"{error} The catalog has forgotten them; `pincite index` then tells the index."
                ) from None
        return len(ids)

    def _named(self, name: str) -> tuple[str, dict[str, Document]]:
        """An added document by its name, else the file or folder at that path. Removing never goes by a guess."""
        documents = self._catalog.documents
        if not Path(name).is_absolute() and (own := documents.at(name)):
            return name, {name: own}
        path = str(Path(name).expanduser().resolve())
        if name and ((found := documents.under(path)) or path in documents.roots()):
            return path, found
        alike, _ = documents.listed(Path(name).name, 0, 1) if Path(name).name else ([], 0)
        hint = f"Did you mean {alike[0].path}?" if alike else "See `pincite status --files`."
        raise NotFound(f"The store has no document at {name}. Nothing was removed. {hint}")

    def _walks(self, roots: list[Path]) -> tuple[list[Found], dict[str, str]]:
        """What was found under each root, and why the other roots could not be read."""
        documents, store, ignore = self._catalog.documents, self._catalog.folder, self._options.ignore
        failed: dict[str, str] = {}
        if roots:
            walks = [walk(root, store, ignore) for root in roots]
            documents.unforget(map(str, roots))
        else:
            walks, failed = self._known_walks()
        for found in walks:
            if found.refusal:
                failed[printable(str(found.root))] = found.refusal
                log.warning("Could not read %s: %s.", printable(str(found.root)), found.refusal)
        return [found for found in walks if not found.refusal], failed

    def _known_walks(self) -> tuple[list[Found], dict[str, str]]:
        documents, walks, missing = self._catalog.documents, [], {}
        for root in documents.roots():
            try:
                walks.append(walk(Path(root), self._catalog.folder, self._options.ignore, documents.forgotten()))
            except NotFound as error:  # one absent drive does not hold up the others
                missing[root] = str(error)
                log.warning("%s", error)
        if not walks and not missing and not self._catalog.spaces.all():
            raise InvalidRequest("This store knows no folder yet. Name one: pincite index FOLDER.")
        return walks, missing

    def _adopt(self, plan: list[EmbeddingSpace]) -> None:
        spaces = self._catalog.spaces
        for space in plan:
            spaces.add(space)
        if spaces.serving_text() not in spaces.filled():  # such as one whose first run failed
            for lane in _lanes(plan, "text")[:1]:
                spaces.serve_text(lane.space_id)

    def _method(self, plan: list[EmbeddingSpace]) -> Method:
        """Without its model, a folder is still made searchable by keyword, and is cut properly on a later run."""
        options = self._options
        # With no OCR, all that a scan can give is its picture, which the chosen spaces may have no use for.
        scans = options.ocr or not options.spaces or bool(_lanes(plan, "image"))
        if space_id := self._catalog.spaces.serving_text():
            with suppress(Unavailable):
                return Method(self._gateway.ruler(space_id), False, options.ocr, scans, options.passwords)
        return Method(Ruler(MAX_CHUNK_TOKENS), True, options.ocr, scans, options.passwords)

    def _finish(self, plan: list[EmbeddingSpace], changes: Changes) -> IndexReport:
        catalog, backlog = self._catalog, self._backlog
        backlog.fill(_lanes(plan, "text") + _lanes(plan, "image"))
        self._tidy()
        unsent = None
        try:
            self._indexes.save()
        except IndexDown as error:
            log.warning("%s All is kept in the catalog, and the next run sends it.", unsent := str(error))
        return IndexReport(
            **vars(changes),
            chunks=catalog.documents.count_chunks(),
            pages=catalog.documents.count_pages(),
            embedded=backlog.embedded,
            without_vector=sum(
                map(catalog.embeddings.count_without_any, {lane for space in plan for lane in space.lanes})
            ),
            waiting=backlog.waiting,
            unsent=unsent,
            seconds=round(time.perf_counter() - self._started, 2),
        )

    def _tidy(self) -> None:
        records = self._catalog.spaces.all().values()
        for lane in (lane for record in records for lane in Lane.all_of(record)):
            self._catalog.embeddings.reuse(lane)  # in the spaces that this run left out too, before vectors are dropped
        self._catalog.embeddings.drop_unused()
        self._catalog.scans.drop_unused()


def _lanes(plan: list[EmbeddingSpace], modality: str) -> list[Lane]:
    return [lane for space in plan for lane in Lane.all_of(space) if lane.modality == modality]


def _check_own(name: str, text: str, metadata: Metadata) -> None:
    from pincite_indexer.readers.text import MAX_TEXT_BYTES

    if (
        not 0 < len(name) <= MAX_NAME_CHARACTERS
        or not name.isprintable()
        or PurePosixPath(name).is_absolute()
        or PureWindowsPath(name).is_absolute()
    ):
        raise InvalidRequest(
            f"A name is 1 to {MAX_NAME_CHARACTERS} printable characters, and no absolute path.", param="name"
        )
    if not all(isinstance(key, str) and isinstance(value, str | int | float) for key, value in metadata.items()):
        raise InvalidRequest("Each value of `metadata` must be a text, a number, or true or false.", param="metadata")
    try:
        size = len(text.encode()) + len(orjson.dumps(dict(metadata)))
    except (UnicodeEncodeError, TypeError):
        raise InvalidRequest(
            "The text or the metadata is not valid Unicode, or has a number that is too large."
        ) from None
    if size > MAX_TEXT_BYTES:
        raise InvalidRequest(f"The document is over the limit of {MAX_TEXT_BYTES >> 20} MiB. Split it.", param="text")
