"""Ends a worker process that has made no progress for too long, even if it is stuck in C code."""

import faulthandler
import gc
from collections.abc import Iterator
from contextlib import contextmanager

TIMEOUT_SECONDS = 120.0
TIMED_OUT = 1  # This is the exit status that faulthandler uses.

_timeout: float | None = None  # Only a worker sets this, so the watchdog can never end the user's own process.


@contextmanager
def watchdog(timeout: float = TIMEOUT_SECONDS) -> Iterator[None]:
    """Ends this process if the job inside goes `timeout` seconds without calling `heartbeat`."""
    global _timeout
    _timeout = timeout
    gc.set_threshold(200_000)  # A page makes thousands of tuples and no cycles, so frequent collection wastes time.
    heartbeat()
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def heartbeat() -> None:
    if _timeout is not None:
        faulthandler.dump_traceback_later(_timeout, exit=True)
