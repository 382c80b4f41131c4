"""Keeps traces in SQLite. A thread writes them in batches, so that no call waits for the disk."""

import atexit
import logging
import sqlite3
import threading
import time
from collections import deque
from contextlib import closing, suppress
from itertools import batched
from pathlib import Path
from typing import Any

import orjson

from pincite_gateway.clients import current_client
from pincite_gateway.errors import NotFound, StoreError
from pincite_gateway.system.disk import journal_mode, make_private_file, make_private_folder
from pincite_gateway.tracing.traces import Trace

log = logging.getLogger("pincite")

FORMAT = 1
BATCH_SECONDS = 0.05
MAX_WAITING = 10_000  # If the disk stalls, the oldest traces are dropped so that memory does not fill.
_SCHEMA = f"""
    CREATE TABLE IF NOT EXISTS traces (id TEXT PRIMARY KEY, started REAL NOT NULL, trace BLOB NOT NULL);
    CREATE INDEX IF NOT EXISTS traces_by_age ON traces (started);
    PRAGMA user_version = {FORMAT};
"""
_VISIBLE = "SELECT trace FROM traces WHERE (?1 IS NULL OR CAST(trace AS TEXT) ->> 'client' = ?1)"


def _only_client() -> str | None:
    """A trace may hold what its caller sent, so only the server's own key sees those of others."""
    return current_client.get().name or None


class TraceLog:
    def __init__(self, file: Path, retention_days: float) -> None:
        self._file = file
        self._retention = retention_days * 86_400
        self._waiting: deque[Trace] = deque(maxlen=MAX_WAITING)
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._connection: sqlite3.Connection | None = None
        self._warned = False
        atexit.register(self.close)

    def add(self, trace: Trace) -> None:
        if self._retention:
            self._waiting.append(trace)
            if self._timer is None:
                self._timer = timer = threading.Timer(BATCH_SECONDS, self.flush)
                timer.daemon = True
                timer.start()

    def flush(self) -> None:
        with self._lock:
            self._timer = None
            traces = [self._waiting.popleft() for _ in range(len(self._waiting))]
            if not traces:
                return
            try:
                self._connection = self._connection or self._connect()
                with self._connection as connection:
                    self._expire(connection)
                    # Each statement must reacquire the GIL, so one statement inserts many rows.
                    for rows in batched(traces, 300):
                        values = [value for each in rows for value in (each.id, each.started, orjson.dumps(each))]
                        connection.execute(f"INSERT INTO traces VALUES {','.join(['(?,?,?)'] * len(rows))}", values)
            except (OSError, sqlite3.Error, TypeError) as error:
                if not self._warned:
                    log.warning("Cannot write traces to %s: %s. Calls go on without them.", self._file, error)
                self._warned = True

    def recent(self, limit: int) -> list[dict[str, Any]]:
        rows = self._run(f"{_VISIBLE} ORDER BY started DESC LIMIT ?2", _only_client(), limit)
        return [orjson.loads(trace) for (trace,) in rows]

    def get(self, trace_id: str) -> dict[str, Any]:
        for (trace,) in self._run(f"{_VISIBLE} AND id = ?2", _only_client(), trace_id):
            return dict(orjson.loads(trace))
        raise NotFound(
            f"There is no trace {trace_id} in {self._file}. It may have expired, or its request was refused for its "
            "key or its size. `pincite traces` lists the traces that are kept."
        )

    def clear(self) -> int:
        cleared = len(self._run("DELETE FROM traces RETURNING 1"))
        self._run("VACUUM")
        self._run("PRAGMA wal_checkpoint(TRUNCATE)")
        return cleared

    def close(self) -> None:
        self.flush()
        atexit.unregister(self.close)
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _run(self, sql: str, *values: object) -> list[Any]:
        self.flush()
        if not self._file.exists():
            return []
        try:
            with closing(self._connect()) as connection:
                with connection:
                    self._expire(connection)
                with connection:
                    return connection.execute(sql, values).fetchall()
        except (OSError, sqlite3.Error) as error:
            raise StoreError(f"Cannot use {self._file}: {error}. It holds only traces, and can be deleted.") from error

    def _expire(self, connection: sqlite3.Connection) -> None:
        connection.execute("DELETE FROM traces WHERE started < ?", [time.time() - self._retention])

    def _connect(self) -> sqlite3.Connection:
        make_private_folder(self._file.parent)
        make_private_file(self._file)
        connection = sqlite3.connect(self._file, timeout=30, check_same_thread=False)
        [(version,)] = connection.execute("PRAGMA user_version")
        if version > FORMAT:
            connection.close()
            raise sqlite3.DatabaseError(f"its format, {version}, is newer than this Pincite")
        with suppress(sqlite3.OperationalError):  # The mode cannot change while another process has the file open.
            connection.execute(f"PRAGMA journal_mode = {journal_mode(self._file.absolute())}")
        connection.executescript(f"{'' if version else _SCHEMA} PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON")
        return connection
