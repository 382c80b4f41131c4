"""The back end that keeps the indexes in Milvus. In an outage the catalog is still written, and Milvus catches up."""

import logging
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from pincite_gateway.errors import IndexDown
from pincite_indexer.backends.catalog_reader import CatalogReader
from pincite_indexer.backends.milvus.claim import claim, follows, is_ours, latest_version, not_ours, own_state
from pincite_indexer.backends.milvus.publisher import Publisher
from pincite_indexer.backends.milvus.reader import MilvusReader
from pincite_indexer.backends.milvus.records import State, read_state
from pincite_indexer.backends.milvus.schemas import RECORDS
from pincite_indexer.backends.milvus.server import Server
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.locations import Locations
from pincite_indexer.store_folder import KEYWORDS, VECTORS

log = logging.getLogger("pincite")

BACKOFF_SECONDS = 30  # After Milvus fails, a run waits this long before it tries to send anything again.
FLUSH_FROM_ROWS = 1_000  # Milvus indexes a segment only once it is flushed, but many small segments are slow.


class MilvusBackend:
    def __init__(self, folder: Path, url: str, token: str, prefix: str) -> None:
        self.catalog = Catalog(folder)
        self._local = CatalogReader(self.catalog)
        self._server = Server(url, token, prefix)
        self._reader: MilvusReader | None = None
        self._following = threading.Lock()
        self._retry_at = 0.0
        self._unflushed = 0

    def reader(self) -> MilvusReader:
        """Catch up with Milvus. A stateless retriever has an empty catalog, so it reads whichever store is there."""
        is_stateless, state = not self.catalog.spaces.all(), self._state()
        if not (is_stateless or (state and follows(state, self.catalog))):
            if state and not is_ours(state, self.catalog):
                raise not_ours(self._server, self.catalog)
            raise IndexDown("Milvus does not hold this store yet. `pincite index` sends it, and embeds nothing again.")
        state = state or State("", "")
        with self._following:
            if not self._reader or (self._reader.state.build, self._reader.state.folder) != (state.build, state.folder):
                locations = Locations(Path(state.folder)) if is_stateless else self.catalog.locations
                self._reader = MilvusReader(self._server, state.build, locations)
            self._reader.follow(state)
            self._reader.is_behind = latest_version(self.catalog) > self._reader.state.version
            return self._reader

    def prepare(self) -> None:
        try:
            claim(self._server, self.catalog)
        except IndexDown as error:
            if not self.catalog.spaces.all():  # This may be a stateless retriever, which must not start a catalog.
                raise
            self._back_off(error)

    def catch_up(self) -> None:
        try:
            if time.monotonic() > self._retry_at:
                self._publish()
        except IndexDown as error:
            self._back_off(error)

    def save(self, *, scrub: bool = False) -> None:
        for embedded in (KEYWORDS, VECTORS) if scrub else ():  # The store may have had embedded indexes before.
            shutil.rmtree(self.catalog.folder / embedded, ignore_errors=True)
        self._publish()
        self._retry_at = 0
        if self._unflushed >= FLUSH_FROM_ROWS:
            for name in self._server.names():
                self._server.flush(name)
            self._unflushed = 0
        for name in self._server.names() if scrub else ():
            self._server.compact(name)

    def close(self, *, drop: bool = False) -> None:
        if drop:
            own_state(self._server, self.catalog, names := self._server.names())
            for name in names:
                self._server.drop(name)
        self._server.close()
        self.catalog.database.close()

    def _publish(self) -> None:
        self._unflushed += Publisher(self._server, self.catalog, self._local.summary()).publish()

    def _state(self) -> State | None:
        """Read the state in one call if possible. After a failure, first check that the collections still exist."""
        with suppress(IndexDown):
            if self._server.has_loaded(RECORDS):
                return read_state(self._server, "Session")
        return read_state(self._server, "Session") if RECORDS in self._server.names() else None

    def _back_off(self, error: IndexDown) -> None:
        if not self._retry_at:
            log.warning("%s Indexing goes on, and the catalog keeps the changes.", error)
        self._retry_at = time.monotonic() + BACKOFF_SECONDS
