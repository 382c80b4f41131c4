"""Runs the steps of indexing in order: plan the spaces, read the files, and embed the chunks that have no vector."""

import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from pincite_gateway.errors import IndexDown, InvalidRequest, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.ruler import Ruler
from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.backends import Backend
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.catalog.roots import SyncOptions
from pincite_indexer.chunker import MAX_CHUNK_TOKENS
from pincite_indexer.embedding.backlog import Backlog
from pincite_indexer.embedding.plan import default_image_space, make_plan, picture_model_offer
from pincite_indexer.metadata import GivenMetadata, check_metadata
from pincite_indexer.pipeline.added import AddedText, reading_of
from pincite_indexer.pipeline.inventory import take_inventory
from pincite_indexer.pipeline.lock import write_lock
from pincite_indexer.pipeline.reading import READER_VERSION, Changes, ReadOptions, Recorder
from pincite_indexer.pipeline.removal import scrub
from pincite_indexer.pipeline.status import kept_out
from pincite_indexer.pipeline.sync import Sync
from pincite_indexer.progress import Progress, silent
from pincite_indexer.sources.paths import is_text, lies_in
from pincite_indexer.workers import Workers

log = logging.getLogger("pincite")


@dataclass(frozen=True)
class Options:
    spaces: Sequence[str] = ()
    ocr: bool = True
    figures: bool = True
    condense: bool = True
    passwords: Sequence[str] = ()
    ignore: Sequence[str] = ()
    use_ignore_files: bool = True
    retry_seconds: float = 60
    timeout: float | None = None  # A run waits this many seconds for another writer. None sets no limit.
    progress: Progress = silent


@dataclass
class IndexReport(Changes):
    skipped: dict[str, int] = field(default_factory=dict)  # This counts the skipped files and folders by cause.
    kept_out: dict[str, str] = field(default_factory=dict)  # This says why each ignored or removed path was left out.
    metadata_changed: int = 0  # This counts the documents, already in the store, that `metadata` changed.
    chunks: int = 0  # This counts the chunks of the whole store.
    pages: dict[str, int] = field(default_factory=dict)  # This counts the pages of the whole store by state.
    embedded: int = 0  # This counts the inputs that a model embedded in this run.
    without_vector: int = 0  # This counts the chunks that need a vector and have none in any space.
    waiting: dict[str, str] = field(default_factory=dict)  # This says why each space could not embed its backlog.
    unsent: str | None = None  # This says why the changes could not be sent to Milvus.
    seconds: float = 0

    @property
    def complete(self) -> bool:
        return not (self.failed or self.without_vector or self.unsent)


class Indexer:
    def __init__(self, backend: Backend, gateway: Gateway, workers: Workers, options: Options) -> None:
        self._backend, self._catalog, self._gateway, self._options = backend, backend.catalog, gateway, options
        self._workers, progress = workers, options.progress
        self._backlog = Backlog(backend.catalog, backend.catch_up, gateway, workers, progress, options.retry_seconds)
        self._started = time.perf_counter()

    def index(self, paths: Sequence[Path], *, named: bool = True, metadata: GivenMetadata | None = None) -> IndexReport:
        """Sync these paths or, with none, all that the store follows. Naming a removed path brings it back."""
        catalog, options = self._catalog, self._options
        check_metadata({} if metadata is None else metadata)
        if metadata and not paths:
            raise InvalidRequest("Name the files or folders that the metadata is for.", param="metadata")
        with write_lock(self._backend, options.timeout):
            plan = make_plan(catalog, self._gateway, options.spaces, condense=options.condense)
            inventory = take_inventory(
                catalog, paths, named=named, patterns=options.ignore, use_ignore_files=options.use_ignore_files
            )
            for path, reason in inventory.unreachable.items():
                log.warning("Could not read %s: %s.", path, reason)
            self._record_spaces(plan)
            # The metadata is recorded first, so that no file is ever searchable without it, even if this run stops.
            metadata_changed = self._assign(list(filter(is_text, map(str, paths))), metadata) if metadata else 0
            inventory.record(catalog)
            catalog.roots.begin_sync(inventory.roots, SyncOptions(tuple(options.spaces), options.ocr, options.figures))
            # The quickest work comes first: keywords, then the vectors of what was read, then scans and pictures.
            sync = Sync(inventory, Recorder(self._backend, self._workers, self._read_options(plan)), options.progress)
            sync.read_files()
            self._backlog.fill(_lanes(plan, "text"))
            sync.scanning.work_off()
            if not options.spaces:
                plan += default_image_space(catalog, self._gateway)
                if offer := picture_model_offer(catalog.spaces.all().values()):
                    log.info("%s", offer)
            report = self._finish(plan, sync.changes)
            catalog.roots.end_sync([*inventory.roots, *inventory.unreachable])
        skipped = Counter(removed=sync.removed_by_user)
        for walk in inventory.walks:
            skipped.update(walk.skipped.values())
        report.skipped, report.metadata_changed = dict(+skipped), metadata_changed
        report.kept_out = {path: why for path, why in kept_out(catalog).items() if lies_in(path, inventory.roots)}
        return report

    def add(self, texts: Sequence[AddedText]) -> IndexReport:
        """Add documents that have no file, all or none. Each replaces any of the same name."""
        documents = self._catalog.documents
        with write_lock(self._backend, self._options.timeout):
            plan = make_plan(self._catalog, self._gateway, self._options.spaces, condense=self._options.condense)
            self._record_spaces(plan)
            options = self._read_options(plan)
            readings = [reading_of(each, options.ruler) for each in texts]
            known = sum(bool(documents.at(each.name)) for each in texts)
            documents.store_added(zip(readings, (each.metadata for each in texts), strict=True), READER_VERSION)
            self._backend.catch_up()
            warnings = {each.source.path: each.warning for each in readings if each.warning}
            return self._finish(plan, Changes(added=len(texts) - known, updated=known, warnings=warnings))

    def fill(self) -> IndexReport:
        """Add the spaces that the options name, and embed the catalog's chunks into them. No file is read."""
        with write_lock(self._backend, self._options.timeout):
            plan = make_plan(self._catalog, self._gateway, self._options.spaces, condense=self._options.condense)
            self._record_spaces(plan)
            return self._finish(plan, Changes())

    def _assign(self, paths: list[str], metadata: GivenMetadata) -> int:
        assignments = self._catalog.assignments
        for path in paths:
            for key in sorted({key for key, value in metadata.items() if value is None} - assignments.at(path).keys()):
                log.warning("The key %s was not set on %s itself. Unset it on the path that it was set on.", key, path)
        return assignments.assign(paths, metadata)

    def _record_spaces(self, plan: list[EmbeddingSpace]) -> None:
        spaces = self._catalog.spaces
        for space in plan:
            spaces.add(space)
        # An empty space, as a failed first run leaves it, must not serve.
        if spaces.serving_text() not in spaces.filled():
            for lane in _lanes(plan, "text")[:1]:
                spaces.serve_text(lane.space_id)

    def _read_options(self, plan: list[EmbeddingSpace]) -> ReadOptions:
        """If the model is unavailable, guess the token counts. Keyword search works, and a later run chunks again."""
        options = self._options
        # With no OCR, all that a scan can give is its picture, which the chosen spaces may have no use for.
        scans = options.ocr or not options.spaces or bool(_lanes(plan, "image"))
        how = options.ocr, scans, scans and options.figures, options.passwords
        if space_id := self._catalog.spaces.serving_text():
            with suppress(Unavailable):
                return ReadOptions(self._gateway.ruler(space_id), False, *how)
        return ReadOptions(Ruler(MAX_CHUNK_TOKENS), True, *how)

    def _finish(self, plan: list[EmbeddingSpace], changes: Changes) -> IndexReport:
        catalog, backlog = self._catalog, self._backlog
        backlog.fill(_lanes(plan, "text") + _lanes(plan, "image"))
        catalog.drop_unused()
        unsent = None
        try:
            if catalog.database.setting("needs_scrub"):
                scrub(self._backend)
            else:
                self._backend.save()
        except IndexDown as error:
            log.warning("%s The catalog keeps the changes, and the next run sends them.", unsent := str(error))
        modalities = {lane for space in plan for lane in space.lanes}
        return IndexReport(
            **vars(changes),
            chunks=catalog.documents.count_chunks(),
            pages=catalog.documents.count_pages(),
            embedded=backlog.embedded,
            without_vector=sum(map(catalog.embeddings.count_without_any, modalities)),
            waiting=backlog.waiting,
            unsent=unsent,
            seconds=round(time.perf_counter() - self._started, 2),
        )


def _lanes(plan: list[EmbeddingSpace], modality: str) -> list[Lane]:
    return [lane for space in plan for lane in Lane.all_of(space) if lane.modality == modality]
