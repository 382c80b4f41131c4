"""The files and folders that a store follows, and what their last sync saw there."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import orjson

from pincite_indexer.catalog.database import Database
from pincite_indexer.catalog.locations import Locations


class SyncOptions(NamedTuple):
    """What a sync was asked to do, so that a server can finish it in the same way."""

    spaces: tuple[str, ...]
    ocr: bool


class Survey(NamedTuple):
    """What a sync learned about a root, apart from its files."""

    root: str
    inode: str
    skipped: Counter[str]  # How many entries were passed over, by cause.
    ignored: dict[str, str]  # The rule that ignores each path.


class Roots:
    def __init__(self, database: Database, locations: Locations) -> None:
        self._database, self._locations = database, locations

    def all(self) -> dict[str, str]:
        """The device and inode that each root had at its last sync."""
        return dict(self._database.rows("SELECT path, inode FROM roots"))

    def mounts(self) -> dict[str, str]:
        """The same, for each drive that was mounted below a root."""
        return dict(self._database.rows("SELECT path, inode FROM mounts"))

    def skipped(self) -> Counter[str]:
        total = Counter[str]()
        for (counts,) in self._database.rows("SELECT skipped FROM roots"):
            total.update(orjson.loads(counts))
        return total

    def ignored(self) -> dict[str, str]:
        return dict(self._database.rows("SELECT path, rule FROM ignored"))

    def record(self, surveys: list[Survey], mounts: dict[str, str]) -> None:
        """Replace what is known of these roots, and of the drives below them."""
        with self._database.transaction() as connection:
            for survey in surveys:
                condition, values = self._locations.under(survey.root)
                connection.execute(f"DELETE FROM ignored WHERE {condition}", values)
                connection.execute(f"DELETE FROM mounts WHERE {condition}", values)
            rows = [(each.root, orjson.dumps(each.skipped).decode(), each.inode) for each in surveys]
            connection.executemany("REPLACE INTO roots VALUES (?, ?, ?)", rows)
            ignored = [row for each in surveys for row in each.ignored.items()]
            connection.executemany("REPLACE INTO ignored VALUES (?, ?)", ignored)
            connection.executemany("REPLACE INTO mounts VALUES (?, ?)", mounts.items())

    def forget(self, paths: Iterable[str]) -> None:
        """Stop following these paths, and all that lies below them."""
        with self._database.transaction() as connection:
            for condition, values in map(self._locations.under, paths):
                for table in ("roots", "mounts", "ignored", "unfinished"):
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
            spaces, ocr = orjson.loads(options)
            grouped.setdefault(SyncOptions(tuple(spaces), ocr), []).append(self._locations.actual(path))
        return grouped
