"""Follows the store's folders. A change only says when to look: each look is an ordinary sync."""

import logging
import os
import time
from collections.abc import Callable
from pathlib import Path

import watchfiles

from pincite.store import Store
from pincite_gateway.errors import PinciteError
from pincite_indexer.pipeline.indexer import IndexReport

log = logging.getLogger("pincite")

RETRY_SECONDS = 60  # A sync runs this often even if nothing changes, in case a provider or a drive has come back.


def follow(store: Store, sync: Callable[[], IndexReport | None], tell: Callable[[IndexReport], object]) -> None:
    """Sync at each change, until Ctrl-C. No failure ends it."""

    def look() -> None:
        try:
            report = sync()
            if report and (report.added or report.updated or report.removed or report.embedded):
                tell(report)
        except Exception as error:
            log.warning("%s", error, exc_info=not isinstance(error, PinciteError))

    log.info("Watching for changes (Ctrl-C stops it).")
    pause = 1.0
    while True:
        started = time.monotonic()
        try:
            _watch(store, look)
        except Exception as error:  # Such as a name that is not UTF-8, or more folders than the system can watch.
            pause = 1 if time.monotonic() - started > RETRY_SECONDS else min(2 * pause, RETRY_SECONDS)
            log.warning("The watch failed, and starts again in %g s: %s", pause, error)
            look()
            time.sleep(pause)


def _watch(store: Store, look: Callable[[], None]) -> None:
    """Returns when the folders to be watched are no longer the same."""
    if not (watched := _folders(store)):
        time.sleep(1)
        return
    due = 0.0  # The first look comes once the watch is on, so that no change falls between the two.
    for changes in watchfiles.watch(
        *watched,
        watch_filter=lambda _, path: not Path(path).is_relative_to(store.folder),
        step=200,
        rust_timeout=1000,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    ):
        if changes or time.monotonic() > due:
            look()
            due = time.monotonic() + RETRY_SECONDS
        if _folders(store) != watched:
            return


def _folders(store: Store) -> set[Path]:
    """An editor saves by replacing a file, so a lone file is watched through its folder."""
    roots = filter(os.path.exists, store.catalog.roots.all())
    return {root if root.is_dir() else root.parent for root in map(Path, roots)}
