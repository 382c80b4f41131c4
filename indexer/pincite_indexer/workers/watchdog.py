"""Ends a worker that has made no progress for too long, even if it is stuck in C."""

import faulthandler
import gc
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 120.0
HUNG = 1  # the status that faulthandler exits with

_patience: float | None = None  # set in a worker only


@contextmanager
def watched(patience: float = PATIENCE_SECONDS) -> Iterator[None]:
    """Stands around each job, in a worker."""
    global _patience
    _patience = patience
    gc.set_threshold(200_000)  # a page is thousands of small tuples, and none is in a cycle
    still_alive()
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def still_alive() -> None:
    """A job calls this as it goes."""
    if _patience is not None:
        faulthandler.dump_traceback_later(_patience, exit=True)
