"""Indexes in Milvus. The catalog is written as ever, and an outage only leaves Milvus behind it for a while."""

import logging
import shutil
import threading
import time
from contextlib import suppress
from pathlib import Path

from pincite_gateway.errors import IndexDown
from pincite_indexer.backends.milvus.claim import claim, follows, is_ours, not_ours, own_state
from pincite_indexer.backends.milvus.publisher import Publisher
from pincite_indexer.backends.milvus.records import State, read_state
from pincite_indexer.backends.milvus.schemas import RECORDS
from pincite_indexer.backends.milvus.server import Server
from pincite_indexer.backends.milvus.view import MilvusView
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.locations import Locations
from pincite_indexer.store_folder import KEYWORDS, VECTORS

log = logging.getLogger("pincite")

REST_SECONDS = 30  # how long a run leaves a Milvus that is down alone
FLUSH_FROM = 1_000  # rows; Milvus indexes a segment only once it is sealed, and many small ones are slow


class MilvusIndexes:
    def __init__(self, folder: Path, url: str, token: str, prefix: str) -> None:
        self.catalog = Catalog(folder)
        self._server = Server(url, token, prefix)
        self._view: MilvusView | None = None
        self._following = threading.Lock()
        self._rest_until = 0.0
        self._unflushed = 0

    def view(self) -> MilvusView:
        """A store that holds nothing itself is a replica: it shows whichever store the collections follow."""
        holds_some, state = bool(self.catalog.spaces.all()), self._state()
        if holds_some and not (state and follows(state, self.catalog)):
            if state and not is_ours(state, self.catalog):
                raise not_ours(self._server, self.catalog)
            raise IndexDown("Milvus does not hold this store yet. `pincite index` sends it, and embeds nothing again.")
        state = state or State("", "")
        with self._following:
            if self._view is None or (self._view.state.build, self._view.state.folder) != (state.build, state.folder):
                folder = self.catalog.folder if holds_some else Path(state.folder)
                self._view = MilvusView(self._server, self.catalog, state.build, Locations(folder))
            self._view.follow(state)
            return self._view

    def prepare(self) -> None:
        try:
            claim(self._server, self.catalog)
        except IndexDown as error:
            if not self.catalog.spaces.all():  # it may be a replica, which must not start a catalog of its own
                raise
            self._rest(error)

    def catch_up(self) -> None:
        try:
            if time.monotonic() > self._rest_until:
                self._unflushed += Publisher(self._server, self.catalog).publish()
        except IndexDown as error:
            self._rest(error)

    def save(self) -> None:
        self._unflushed += Publisher(self._server, self.catalog).publish()
        self._rest_until = 0
        if self._unflushed >= FLUSH_FROM:
            for name in self._server.names():
                self._server.flush(name)
            self._unflushed = 0

    def scrub(self) -> None:
        for embedded in (KEYWORDS, VECTORS):  # from before the store moved
            shutil.rmtree(self.catalog.folder / embedded, ignore_errors=True)
        self.save()
        for name in self._server.names():
            self._server.compact(name)

    def release(self) -> None:
        own_state(self._server, self.catalog, names := self._server.names())
        for name in names:
            self._server.drop(name)

    def close(self) -> None:
        self._server.close()
        self.catalog.database.close()

    def _state(self) -> State | None:
        """One call while all is well. After a failure, Milvus may have restarted or lost the collections."""
        with suppress(IndexDown):
            if self._server.has_loaded(RECORDS):
                return read_state(self._server, "Session")
        return read_state(self._server, "Session") if RECORDS in self._server.names() else None

    def _rest(self, error: IndexDown) -> None:
        if not self._rest_until:
            log.warning("%s Indexing goes on, into the catalog.", error)
        self._rest_until = time.monotonic() + REST_SECONDS
