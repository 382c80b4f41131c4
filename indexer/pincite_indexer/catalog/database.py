"""The catalog's SQLite connections and transactions, and the watermarks that tell an index how far behind it is."""

import sqlite3
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from pincite_gateway.errors import StoreError
from pincite_gateway.system.disk import journal_mode, make_private_file
from pincite_indexer.catalog.locations import Locations
from pincite_indexer.catalog.migrations import FORMAT, MIGRATIONS
from pincite_indexer.sources.paths import folded
from pincite_indexer.store_folder import CREATE_LOCK, restrict_to_owner

_EXTEND_HISTORY = """
    INSERT OR IGNORE INTO history SELECT total(seq * (name = 'chunks')), total(seq * (name = 'embeddings')),
                                         total(seq * (name = 'removals')), random() FROM sqlite_sequence"""
_COUNT_TRANSACTION = "INSERT INTO settings VALUES ('transactions', 1) ON CONFLICT DO UPDATE SET value = value + 1"
_CHECK_DISK = "Check that the disk has room and can be written; what was stored is safe."
_RESTORE = "Restore it from a backup, or delete the store and index again."
_ADVICE = {
    sqlite3.SQLITE_FULL: "Free some disk space and run again; what was stored is safe.",
    sqlite3.SQLITE_CORRUPT: _RESTORE,
    sqlite3.SQLITE_NOTADB: _RESTORE,
}


class Watermark(NamedTuple):
    """A moment in the catalog's history. A derived index records the watermark up to which it has read."""

    chunks: int = 0  # These three fields are the highest IDs given out so far in the tables of the same names.
    embeddings: int = 0
    removals: int = 0
    token: int = 0  # The token is random, so two copies of a catalog that have diverged never share a watermark.


def count_revision(connection: sqlite3.Connection) -> None:
    """Note that a document has come, gone or changed, even if no chunk has."""
    connection.execute("INSERT INTO settings VALUES ('revision', 1) ON CONFLICT DO UPDATE SET value = value + 1")


class Database:
    """Each thread gets its own connection. In WAL mode, readers and the one writer never wait for each other."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self.locations = Locations(file.parent)
        self._local = threading.local()
        self._closed = False
        self._open()
        self.identity: str = self.setting("identity") or ""

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._connection() as connection:
            return connection.execute(sql, values).fetchall()

    def value(self, sql: str, values: Sequence[Any] = ()) -> Any:
        rows = self.rows(sql, values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection
            connection.execute(_EXTEND_HISTORY)
            connection.execute(_COUNT_TRANSACTION)

    def script(self, sql: str) -> None:
        with self._connection() as connection:
            connection.executescript(sql)

    def setting(self, key: str) -> str | None:
        value: str | None = self.value("SELECT value FROM settings WHERE key = ?", [key])
        return value

    def set(self, key: str, value: str) -> None:
        with self.transaction() as connection:
            connection.execute("REPLACE INTO settings VALUES (?, ?)", [key, value])

    def count_transactions(self) -> int:
        """Count the transactions that any process has committed. A cache stays valid while this stays the same."""
        return int(self.setting("transactions") or 0)

    def watermark(self) -> Watermark:
        rows = self.rows("SELECT * FROM history ORDER BY chunks DESC, embeddings DESC, removals DESC LIMIT 1")
        return Watermark(*rows[0]) if rows else Watermark()

    def has_passed(self, watermark: Watermark) -> bool:
        """Whether this catalog was ever at that watermark. If not, an index with that watermark must be rebuilt.

        Comparing the counters is not enough. A catalog that is restored from a backup gives out the same IDs
        again, to other chunks, and soon counts as high as the index does.
        """
        sql = "SELECT 1 FROM history WHERE (chunks, embeddings, removals, token) = (?, ?, ?, ?)"
        return watermark == Watermark() or bool(self.value(sql, watermark))

    def reclaim(self) -> None:
        """Give freed pages back to the disk, and empty the write-ahead log, which still holds what was deleted."""
        self.script("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, file: Path) -> None:
        """Write the catalog as of one moment to a single file, with an identity of its own."""
        make_private_file(file)
        with self._connection() as connection:
            connection.execute("VACUUM INTO ?", [str(file)])
            with closing(sqlite3.connect(file)) as copy, copy:
                settings = {"identity": uuid.uuid4().hex, "copy_of": self.identity}
                copy.executemany("INSERT OR REPLACE INTO settings VALUES (?, ?)", settings.items())

    def close(self) -> None:
        self._closed = True
        self._local = threading.local()  # This drops every thread's handle, which closes its connection.

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Lend out this thread's connection, and turn each of SQLite's errors into a `StoreError`."""
        try:
            if not (handle := getattr(self._local, "handle", None)):
                if self._closed:
                    raise StoreError("This store has been closed. Open it again.")
                connection = sqlite3.connect(self._file, timeout=30, isolation_level=None, check_same_thread=False)
                handle = self._local.handle = _Handle(connection)
            yield handle.connection
        except sqlite3.DatabaseError as error:
            advice = _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, _CHECK_DISK)
            raise StoreError(f"Cannot use the catalog {self._file}: {error}. {advice}") from error

    def _open(self) -> None:
        if not self._file.exists() or self._format() < FORMAT:
            from filelock import FileLock

            try:
                with FileLock(self._file.with_name(CREATE_LOCK)):
                    make_private_file(self._file)
                    restrict_to_owner(self._file.parent)
                    self._upgrade()
            except OSError as error:
                raise StoreError(f"Cannot write to the store {self._file.parent}: {error.strerror}.") from None
        if self.value("PRAGMA journal_mode") != (mode := journal_mode(self._file)):
            with suppress(StoreError):  # The mode cannot change while the store is in use elsewhere, or read-only.
                self.rows(f"PRAGMA journal_mode = {mode}")

    def _format(self) -> int:
        if (found := int(self.value("PRAGMA user_version"))) > FORMAT:
            raise StoreError(
                f"The store {self._file.parent} has format {found}, and this Pincite reads up to {FORMAT}. "
                "Upgrade Pincite."
            )
        return found

    def _upgrade(self) -> None:
        """Write the schema of a new catalog, or migrate an old one. Each step happens whole or not at all."""
        if self._format() == 0:
            schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
            identity = f"INSERT INTO settings VALUES ('identity', '{uuid.uuid4().hex}')"
            self.script("PRAGMA auto_vacuum = INCREMENTAL")
            self.script(f"BEGIN; {schema} {identity}; PRAGMA user_version = {FORMAT}; COMMIT")
        for old_format in range(self._format(), FORMAT):
            with self.transaction() as connection:
                MIGRATIONS[old_format](connection, self._file.parent)
                connection.execute(f"PRAGMA user_version = {old_format + 1}")


class Table:
    """The base of each class that holds the queries for one part of the catalog."""

    def __init__(self, database: Database) -> None:
        self._database, self._locations = database, database.locations


class _Handle:
    """Closes a connection as soon as no thread holds it.

    A connection refers to itself, so alone it would stay open until the garbage collector next ran. Its
    write-ahead log would stay too, and would be replayed onto a catalog that was copied in from a backup.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        connection.create_function("folded", 1, folded, deterministic=True)
        connection.executescript(
            """PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;
               PRAGMA cache_size = -8000"""
        )

    def __del__(self) -> None:
        self.connection.close()
