"""The roots are the files and folders that the user has indexed. This records them, and what their last sync saw."""

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import orjson

from pincite_indexer.catalog.database import Table
from pincite_indexer.sources.drives import inode_of

if TYPE_CHECKING:
    from pincite_indexer.sources.walk import Walk


class SyncOptions(NamedTuple):
    """What a sync was asked to do, so that a server can finish it in the same way."""

    spaces: tuple[str, ...]
    ocr: bool
    figures: bool = True


class Roots(Table):
    def all(self) -> dict[str, str]:
        """The device and inode that each root had at its last sync."""
        return dict(self._database.rows("SELECT path, inode FROM roots"))

    def mounts(self) -> dict[str, str]:
        """The device and inode of each drive that was mounted below a root."""
        return dict(self._database.rows("SELECT path, inode FROM mounts"))

    def skipped(self) -> Counter[str]:
        total = Counter[str]()
        for (counts,) in self._database.rows("SELECT skipped FROM roots"):
            total.update(orjson.loads(counts))
        return total

    def skipped_paths(self) -> dict[str, str]:
        """The cause for each skipped path, except those that are ignored or removed, which are listed as kept out."""
        return dict(self._database.rows("SELECT path, cause FROM skipped"))

    def ignored(self) -> dict[str, str]:
        return dict(self._database.rows("SELECT path, rule FROM ignored"))

    def record(self, walks: list[Walk], mounts: dict[str, str]) -> None:
        """Replace what is known of the roots of these walks, and of the drives below them."""
        rows = [(str(walk.root), _counts(walk), inode_of(walk.root) or "") for walk in walks]
        # A folder that git ignores is indexed all the same if it is a root of its own, so it is not listed as ignored.
        indexed = {str(walk.root) for walk in walks if str(walk.root) not in walk.ignored}
        ignored = [(path, rule) for walk in walks for path, rule in walk.ignored.items() if path not in indexed]
        causes = {path: cause for walk in walks for path, cause in walk.skipped.items() if path not in indexed}
        skipped = [
            (path, cause)
            for path, cause in causes.items()
            if cause not in ("ignored", "removed") and not self._locations.is_upload(path)
        ]
        with self._database.transaction() as connection:
            for condition, values in (self._locations.under(str(walk.root)) for walk in walks):
                for table in ("ignored", "skipped", "mounts"):
                    connection.execute(f"DELETE FROM {table} WHERE {condition}", values)
            connection.executemany("REPLACE INTO roots VALUES (?, ?, ?)", rows)
            connection.executemany("REPLACE INTO ignored VALUES (?, ?)", ignored)
            connection.executemany("REPLACE INTO skipped VALUES (?, ?)", skipped)
            connection.executemany("REPLACE INTO mounts VALUES (?, ?)", mounts.items())

    def forget(self, paths: Iterable[str]) -> None:
        """Stop following these paths, and all that lies below them."""
        with self._database.transaction() as connection:
            for condition, values in map(self._locations.under, paths):
                for table in ("roots", "mounts", "ignored", "skipped", "unfinished"):
                    connection.execute(f"DELETE FROM {table} WHERE {condition}", values)

    def begin_sync(self, roots: Iterable[str], options: SyncOptions) -> None:
        rows = [(self._locations.stored(root), orjson.dumps(list(options)).decode()) for root in roots]
        with self._database.transaction() as connection:
            connection.executemany("REPLACE INTO unfinished VALUES (?, ?)", rows)

    def end_sync(self, roots: Iterable[str]) -> None:
        rows = [(self._locations.stored(root),) for root in roots]
        with self._database.transaction() as connection:
            connection.executemany("DELETE FROM unfinished WHERE path = ?", rows)

    def unfinished(self) -> dict[SyncOptions, list[str]]:
        """The roots whose sync has begun and not ended, grouped by the options that it had."""
        grouped: dict[SyncOptions, list[str]] = {}
        for path, options in self._database.rows("SELECT path, options FROM unfinished"):
            spaces, *switches = orjson.loads(options)
            grouped.setdefault(SyncOptions(tuple(spaces), *switches), []).append(self._locations.actual(path))
        return grouped


def _counts(walk: Walk) -> str:
    return orjson.dumps(Counter(walk.skipped.values())).decode()
