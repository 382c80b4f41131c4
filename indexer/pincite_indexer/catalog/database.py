"""Connections, transactions and the format version."""

import sqlite3
import threading
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from pincite_gateway.errors import StoreError
from pincite_indexer.files import CREATE_LOCK

FORMAT = 1


class Reach(NamedTuple):
    """How far the catalog's three append-only counters have got. A derived index records how far it has read."""

    chunks: int = 0
    embeddings: int = 0
    removals: int = 0

    def is_ahead_of(self, other: "Reach") -> bool:
        """True of an index whose catalog has been put back to an older copy."""
        return any(mine > theirs for mine, theirs in zip(self, other, strict=True))


class Database:
    """One connection for each thread. In WAL mode, readers and the one writer never wait for each other."""

    def __init__(self, file: Path) -> None:
        self._file = file
        self._local = threading.local()
        self._closed = False
        version = self.value("PRAGMA user_version")
        if version > FORMAT:
            raise StoreError(
                f"The store {file.parent} has format {version}, and this Pincite reads up to {FORMAT}. Upgrade Pincite."
            )
        if version == 0:
            self._create()
        self.identity: str = self.setting("identity") or ""

    def rows(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        try:
            return self._connection().execute(sql, values).fetchall()
        except sqlite3.DatabaseError as error:
            raise self._translated(error) from error

    def value(self, sql: str, values: Sequence[Any] = ()) -> Any:
        rows = self.rows(sql, values)
        return rows[0][0] if rows else None

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._connection() as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
        except sqlite3.DatabaseError as error:
            raise self._translated(error) from error

    def setting(self, key: str) -> str | None:
        value: str | None = self.value("SELECT value FROM settings WHERE key = ?", [key])
        return value

    def set(self, key: str, value: str) -> None:
        self.rows("INSERT OR REPLACE INTO settings VALUES (?, ?)", [key, value])

    def reach(self) -> Reach:
        counters = dict(self.rows("SELECT name, seq FROM sqlite_sequence"))
        return Reach(*(counters.get(table, 0) for table in Reach._fields))

    def reclaim(self) -> None:
        """Gives freed pages back to the disk, and empties the log, which still holds what was deleted."""
        self.script("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def copy_to(self, file: Path) -> None:
        """A copy of one moment, made while others read and write. It is a store of its own from then on."""
        self.rows("VACUUM INTO ?", [str(file)])
        copy = Database(file)
        copy.rows("PRAGMA journal_mode = WAL")
        copy.set("identity", uuid.uuid4().hex)
        copy.close()

    def script(self, sql: str) -> None:
        try:
            self._connection().executescript(sql)
        except sqlite3.DatabaseError as error:
            raise self._translated(error) from error

    def close(self) -> None:
        self._closed = True
        self._local = threading.local()  # each thread's connection closes as it is dropped

    def _connection(self) -> sqlite3.Connection:
        if not hasattr(self._local, "connection"):
            if self._closed:
                raise StoreError("This store has been closed. Open it again.")
            self._local.connection = self._connect()
            self._local.connection.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                " PRAGMA cache_size = -8000"
            )
        connection: sqlite3.Connection = self._local.connection
        return connection

    def _connect(self) -> sqlite3.Connection:
        return _Connection(self._file, 30, isolation_level=None, check_same_thread=False)

    def _create(self) -> None:
        from filelock import FileLock

        with FileLock(self._file.with_name(CREATE_LOCK)):
            if self.value("PRAGMA user_version") == 0:
                self.rows("PRAGMA auto_vacuum = INCREMENTAL")
                self.rows("PRAGMA journal_mode = WAL")
                self._write_schema()

    def _write_schema(self) -> None:
        schema = Path(__file__).with_name("schema.sql").read_text("utf-8")
        identity = f"INSERT INTO settings VALUES ('identity', '{uuid.uuid4().hex}')"
        self.script(f"BEGIN; {schema} {identity}; PRAGMA user_version = {FORMAT}; COMMIT")

    def _translated(self, error: sqlite3.DatabaseError) -> StoreError:
        damaged = "Restore it from a backup, or delete the store and index again."
        advice = {
            sqlite3.SQLITE_FULL: "Free some disk space and run again; what was stored is safe.",
            sqlite3.SQLITE_CORRUPT: damaged,
            sqlite3.SQLITE_NOTADB: damaged,
        }.get(
            getattr(error, "sqlite_errorcode", 0) & 0xFF,
            "Check that the disk has room and can be written; what was stored is safe.",
        )
        return StoreError(f"Cannot use the catalog {self._file}: {error}. {advice}")


class InMemory(Database):
    """The same tables with no file. Every thread sees the one copy, which lasts as long as this object."""

    def __init__(self) -> None:
        self._uri = f"file:/{uuid.uuid4().hex}?vfs=memdb"
        self._anchor = self._connect()
        super().__init__(Path("in memory"))

    def _connect(self) -> sqlite3.Connection:
        return _Connection(self._uri, 30, isolation_level=None, check_same_thread=False, uri=True)

    def _create(self) -> None:
        self._write_schema()


class _Connection(sqlite3.Connection):
    def __del__(self) -> None:
        self.close()  # a thread that ends takes its connection with it
