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
from pincite_indexer.backlog import Backlog
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.chunker import MAX_CHUNK_TOKENS
from pincite_indexer.indexes import Indexes
from pincite_indexer.plan import make_plan
from pincite_indexer.progress import Progress
from pincite_indexer.sync import GUESSED, Changes, sync
from pincite_indexer.walk import walk

log = logging.getLogger("pincite")

RECIPE = "1"  # change it with any change to what a file's chunks are, and each file is read again


@dataclass
class IndexReport(Changes):
    skipped: dict[str, int] = field(default_factory=dict)  # by cause
    chunks: int = 0  # in the whole store
    unread_pages: int = 0  # in the whole store: pages with no text layer
    embedded: int = 0  # inputs that a model was given in this run
    without_vector: int = 0  # chunks that are owed a vector and have none in any space
    waiting: dict[str, str] = field(default_factory=dict)  # space: why its backlog could not be worked off
    seconds: float = 0

    @property
    def complete(self) -> bool:
        return not self.failed and not self.without_vector


def index(
    indexes: Indexes,
    gateway: Gateway,
    paths: Sequence[Path],
    spaces: Sequence[str],
    progress: Progress,
    retry_seconds: float,
) -> IndexReport:
    started = time.perf_counter()
    catalog = indexes.catalog
    with _sole_writer(catalog.folder):
        plan = make_plan(catalog, gateway, spaces)
        walks = [walk(path.expanduser().resolve(), catalog.folder) for path in paths]
        for space in plan:
            catalog.spaces.add(space)
        ruler, recipe = _ruler(gateway, catalog.spaces.serving_text())
        report = IndexReport(**vars(sync(indexes, walks, ruler, recipe, progress)))
        waiting = report.waiting
        report.skipped = dict(sum((found.skipped for found in walks), Counter()))

        records = catalog.spaces.all()
        lanes = [lane for space in plan for lane in Lane.all_of(records[space.id])]
        backlog = Backlog(catalog, gateway, progress, retry_seconds)
        for lane in lanes:
            try:
                backlog.fill(records[lane.space_id], lane)
            except Unavailable as error:
                waiting[lane.space_id] = str(error)
        report.embedded = backlog.embedded
        for space_id, reason in waiting.items():
            log.warning("Space %s waits in the backlog until the next run. %s", space_id, reason)
        if not waiting:
            catalog.embeddings.drop_unused()
        for record in records.values():
            indexes.vectors(record).save()

    report.unread_pages = sum(states.get("unread", 0) for states in catalog.documents.page_states().values())
    report.chunks = catalog.chunks.count()
    report.without_vector = sum(map(catalog.embeddings.count_without_any, {lane.modality for lane in lanes}))
    report.seconds = round(time.perf_counter() - started, 2)
    return report


def _ruler(gateway: Gateway, space_id: str | None) -> tuple[Ruler, str]:
    """Without its model, a folder is still made searchable by keyword, and is cut properly on a later run."""
    if space_id is not None:
        with suppress(Unavailable):
            return gateway.ruler(space_id), RECIPE
    return Ruler(MAX_CHUNK_TOKENS), f"{RECIPE}{GUESSED}"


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
