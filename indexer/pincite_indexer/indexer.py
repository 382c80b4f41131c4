"""An indexing run from end to end: plan, read, then work off the backlog."""

import logging
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from pincite_gateway.errors import Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.ruler import Ruler
from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.backlog import Backlog
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.chunker import MAX_CHUNK_TOKENS
from pincite_indexer.indexes import Indexes
from pincite_indexer.plan import image_spaces, make_plan
from pincite_indexer.progress import Progress
from pincite_indexer.sync import Changes, Method, Sync
from pincite_indexer.walk import walk

log = logging.getLogger("pincite")


@dataclass(frozen=True)
class Options:
    spaces: Sequence[str] = ()
    ocr: bool = True
    passwords: Sequence[str] = ()
    retry_seconds: float = 60


@dataclass
class IndexReport(Changes):
    skipped: dict[str, int] = field(default_factory=dict)  # by cause
    chunks: int = 0  # in the whole store
    pages: dict[str, int] = field(default_factory=dict)  # in the whole store, by state
    embedded: int = 0  # inputs that a model was given in this run
    without_vector: int = 0  # chunks that are owed a vector and have none in any space
    waiting: dict[str, str] = field(default_factory=dict)  # space: why its backlog could not be worked off
    seconds: float = 0

    @property
    def complete(self) -> bool:
        return not self.failed and not self.without_vector


def index(
    indexes: Indexes, gateway: Gateway, paths: Sequence[Path], options: Options, progress: Progress
) -> IndexReport:
    started, catalog = time.perf_counter(), indexes.catalog
    with _sole_writer(catalog.folder):
        plan = make_plan(catalog, gateway, options.spaces)
        walks = [walk(path.expanduser().resolve(), catalog.folder) for path in paths]
        for space in plan:
            catalog.spaces.add(space)
        if catalog.spaces.serving_text() not in catalog.spaces.filled():  # such as one whose first run failed
            for lane in _lanes(plan, "text")[:1]:
                catalog.spaces.serve_text(lane.space_id)
        sync = Sync(indexes, _method(gateway, catalog.spaces.serving_text(), options), progress)
        backlog = Backlog(catalog, gateway, progress, options.retry_seconds)

        # Quickest first: keywords, then the vectors of what has been read, and only then the scans and pictures.
        sync.read_files(walks)
        backlog.fill(_lanes(plan, "text"))
        if sync.read_scans():
            backlog.fill(_lanes(plan, "text"))
        if not options.spaces:
            plan += image_spaces(catalog, gateway)
        backlog.fill(_lanes(plan, "image"))

        records = catalog.spaces.all().values()
        for lane in (lane for record in records for lane in Lane.all_of(record)):
            catalog.embeddings.reuse(lane)  # in the spaces that this run left out too, before their vectors are dropped
        catalog.embeddings.drop_unused()
        catalog.scans.drop_unused()
        for record in records:
            indexes.vectors(record).save()

    return IndexReport(
        **vars(sync.changes),
        skipped=dict(sum((found.skipped for found in walks), Counter())),
        chunks=catalog.chunks.count(),
        pages=dict(sum(map(Counter, catalog.documents.page_states().values()), Counter())),
        embedded=backlog.embedded,
        without_vector=sum(map(catalog.embeddings.count_without_any, {lane for space in plan for lane in space.lanes})),
        waiting=backlog.waiting,
        seconds=round(time.perf_counter() - started, 2),
    )


def _lanes(plan: list[EmbeddingSpace], modality: str) -> list[Lane]:
    return [lane for space in plan for lane in Lane.all_of(space) if lane.modality == modality]


def _method(gateway: Gateway, space_id: str | None, options: Options) -> Method:
    """Without its model, a folder is still made searchable by keyword, and is cut properly on a later run."""
    if space_id is not None:
        with suppress(Unavailable):
            return Method(gateway.ruler(space_id), False, options.ocr, options.passwords)
    return Method(Ruler(MAX_CHUNK_TOKENS), True, options.ocr, options.passwords)


@contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    lock = FileLock(folder / "writer.lock")
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("Another run is writing to %s. Waiting for it to finish.", folder)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
