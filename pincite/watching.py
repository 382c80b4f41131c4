"""Follows the store's folders. A change only says when to look: each look is an ordinary sync."""

import logging
import time
from collections.abc import Callable
from pathlib import Path

import watchfiles

from pincite.store import Store
from pincite_gateway.errors import PinciteError
from pincite_indexer.indexer import IndexReport

log = logging.getLogger("pincite")

RETRY_SECONDS = 60  # between looks when nothing is seen to change, for a provider or a drive that has come back


def follow(store: Store, sync: Callable[[], IndexReport], tell: Callable[[IndexReport], object]) -> None:
    def folders() -> set[Path]:
        # An editor saves by replacing a file, so a lone file is watched through its folder.
        roots = map(Path, store.indexes.catalog.documents.roots())
        return {root if root.is_dir() else root.parent for root in roots if root.exists()}

    def outside_the_store(change: watchfiles.Change, path: str) -> bool:
        return not Path(path).is_relative_to(store.folder)

    log.info("Watching for changes (Ctrl-C stops it).")
    while True:
        if not (watched := folders()):
            time.sleep(1)
            continue
        due = 0.0  # the first look comes once the watch is on, so that nothing falls between the two
        for changes in watchfiles.watch(
            *watched,
            watch_filter=outside_the_store,
            step=200,
            rust_timeout=1000,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            if changes or time.monotonic() > due:
                try:
                    report = sync()
                    if report.added or report.updated or report.removed or report.embedded:
                        tell(report)
                except PinciteError as error:
                    log.warning("%s", error)
                due = time.monotonic() + RETRY_SECONDS
            if folders() != watched:
                break
