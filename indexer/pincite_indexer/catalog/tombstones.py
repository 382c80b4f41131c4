"""A tombstone stands for a file or folder that the user removed. pipeline/keep_out.py says how it is matched."""

from collections.abc import Iterable
from typing import NamedTuple

from pincite_indexer.catalog.database import Table


class Tombstone(NamedTuple):
    """A row of the `tombstones` table, which schema.sql describes. A field that could not be learned is None."""

    path: str
    is_folder: bool = False
    is_deleted: bool = False
    stamp: str | None = None
    identity: str | None = None
    place: str | None = None
    digest: str | None = None
    simhash: bytes | None = None


class Tombstones(Table):
    def all(self) -> list[Tombstone]:
        return list(map(Tombstone._make, self._database.rows("SELECT * FROM tombstones")))

    def replace(self, old: Iterable[Tombstone], new: Iterable[Tombstone]) -> None:
        """Delete the old tombstones and write the new ones, in one transaction."""
        with self._database.transaction() as connection:
            # A row that has been written again since it was read stands for another file now, and stays.
            delete = "DELETE FROM tombstones WHERE path = ? AND stamp IS ? AND identity IS ?"
            connection.executemany(delete, [(each.path, each.stamp, each.identity) for each in old])
            connection.executemany("REPLACE INTO tombstones VALUES (?, ?, ?, ?, ?, ?, ?, ?)", new)
