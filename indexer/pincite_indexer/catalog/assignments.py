"""The metadata that the user has set on files and folders. It belongs to the path, so it holds for later files too."""

import sqlite3
from collections.abc import Iterable
from pathlib import Path

from pincite_indexer.catalog.chunks import as_json
from pincite_indexer.catalog.database import Table, count_revision
from pincite_indexer.metadata import GivenMetadata, Metadata, from_json, merged


class Assignments(Table):
    def at(self, path: str) -> Metadata:
        """What was set on this very path."""
        sql = "SELECT metadata FROM assignments WHERE path = ?"
        return from_json(self._database.value(sql, [self._locations.stored(path)]))

    def holding_for(self, path: str) -> list[Metadata]:
        """What was set on each folder above this path, outermost first, and then on the path itself."""
        if not self._database.value("SELECT 1 FROM assignments LIMIT 1"):
            return []
        locations, places = self._locations, [path, *map(str, Path(path).parents)]
        # A user's folder that happens to contain the store gives nothing to the store's uploads.
        stored = [locations.stored(each) for each in places if locations.is_upload(each) == locations.is_upload(path)]
        sql = "SELECT metadata FROM assignments WHERE path IN (SELECT value FROM json_each(?)) ORDER BY length(path)"
        return [from_json(metadata) for (metadata,) in self._database.rows(sql, [as_json(stored)])]

    def assign(self, paths: Iterable[str], metadata: GivenMetadata) -> int:
        """Set these keys on each path, and unset those that are None. Return how many documents that changed."""
        changed = set()
        with self._database.transaction() as connection:
            for path in paths:
                stored, own = self._locations.stored(path), merged(self.at(path), metadata)
                connection.execute("DELETE FROM assignments WHERE path = ?", [stored])
                if own:
                    connection.execute("INSERT INTO assignments VALUES (?, ?)", [stored, own])
                changed |= self._update_documents(connection, path)
            if changed:
                count_revision(connection)
        return len(changed)

    def forget(self, paths: Iterable[str]) -> None:
        """Drop what was set on these paths, and on all that lies below them."""
        with self._database.transaction() as connection:
            for condition, values in map(self._locations.under, paths):
                connection.execute(f"DELETE FROM assignments WHERE {condition}", values)

    def _update_documents(self, connection: sqlite3.Connection, root: str) -> set[int]:
        """The catalog keeps each file's front matter, so its metadata can be worked out without reading the file."""
        condition, values = self._locations.under(root)
        sql = f"SELECT id, path, metadata, front_matter FROM documents WHERE {condition}"
        changed = set()
        for document_id, path, old, front_matter in connection.execute(sql, values).fetchall():
            new = merged(from_json(front_matter), *self.holding_for(self._locations.actual(path)))
            if new != old:
                connection.execute("UPDATE documents SET metadata = ? WHERE id = ?", [new, document_id])
                changed.add(document_id)
        return changed
