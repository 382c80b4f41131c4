"""The write lock lets one thread or process at a time change a store. Readers never wait for it."""

import logging
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from pincite_gateway.errors import StoreError
from pincite_indexer.backends import Backend

log = logging.getLogger("pincite")

REQUEST_TIMEOUT_SECONDS = 20  # An HTTP request waits this long for another writer.


@contextmanager
def write_lock(backend: Backend, timeout: float | None = None) -> Iterator[None]:
    """The operating system releases the lock when its holder dies, so a killed run leaves nothing to clean up."""
    folder = backend.catalog.folder
    lock, note = FileLock(folder / "writer.lock"), folder / "writer.txt"
    try:
        lock.acquire(timeout=0)
    except Timeout:
        holder = "another run"
        with suppress(OSError):
            holder = note.read_text("utf-8") or holder
        log.warning("The store %s is being written by %s. Waiting for it.", folder, holder)
        try:
            lock.acquire(timeout=-1 if timeout is None else timeout)
        except Timeout:
            message = f"The store is being written by {holder}. Try again later."
            raise StoreError(message, status=409, code="store_busy") from None
    except OSError as error:
        raise StoreError(f"Cannot write to the store {folder}: {error.strerror}.") from None
    try:
        with suppress(OSError):
            note.write_text(f"process {os.getpid()} ({Path(sys.argv[0]).name}), since {time.strftime('%X')}", "utf-8")
        backend.prepare()
        yield
    finally:
        lock.release()
