"""The catalog's documents. Each changes in one transaction, so a search never sees a mix of two versions."""

import sqlite3
from collections.abc import Collection, Iterable, Sequence

from pincite_indexer.catalog.assignments import Assignments
from pincite_indexer.catalog.chunks import as_json, insert_chunks
from pincite_indexer.catalog.conversations import scrub_answers
from pincite_indexer.catalog.database import Database, Table, count_revision
from pincite_indexer.metadata import GivenMetadata, merged
from pincite_indexer.short_names import reversed_path, short_name
from pincite_indexer.sources.paths import folded
from pincite_indexer.types import Description, Document, PageStatus, Reading

_SELECT = f"SELECT {', '.join(Document._fields)} FROM documents"


class Documents(Table):
    def __init__(self, database: Database, assignments: Assignments) -> None:
        super().__init__(database)
        self._assignments = assignments

    def get(self, ids: Sequence[int]) -> list[Document]:
        return self._select("WHERE id IN (SELECT value FROM json_each(?))", [as_json(ids)])

    def at(self, path: str) -> Document | None:
        return next(iter(self._select("WHERE path = ?", [self._locations.stored(path)])), None)

    def all(self) -> list[Document]:
        return self._select("ORDER BY path")

    def under(self, root: str) -> dict[str, Document]:
        """The document at this path, or those in this folder, by path."""
        condition, values = self._locations.under(root)
        return {document.path: document for document in self._select(f"WHERE {condition}", values)}

    def descriptions(self, ids: Sequence[int]) -> dict[int, Description]:
        rows = self._database.rows(
            """SELECT id, metadata, digest, reversed_path,
                      (SELECT max(reversed_path) FROM documents WHERE reversed_path < own.reversed_path),
                      (SELECT min(reversed_path) FROM documents WHERE reversed_path > own.reversed_path)
               FROM documents AS own WHERE id IN (SELECT value FROM json_each(?))""",
            [as_json(ids)],
        )
        return {key: Description(short_name(*paths), metadata, digest) for key, metadata, digest, *paths in rows}

    def has_content(self, digest: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM documents WHERE digest = ?", [digest]))

    def _select(self, clauses: str, values: Sequence[object] = ()) -> list[Document]:
        rows = self._database.rows(f"{_SELECT} {clauses}", values)
        return [Document(document_id, self._locations.actual(path), *rest) for document_id, path, *rest in rows]

    def count_chunks(self) -> int:
        return int(self._database.value("SELECT total(texts + images) FROM documents"))

    def ranges(self) -> list[tuple[int, int, int, int]]:
        """For each document that has chunks: its first chunk's ID, its numbers of texts and images, and its own ID."""
        return self._database.rows("SELECT first_chunk, texts, images, id FROM documents WHERE first_chunk NOT NULL")

    def store(self, reading: Reading, reader_version: str) -> None:
        """Store the reading of a file, with the metadata that was set on its path."""
        with self._database.transaction() as connection:
            self._store(connection, reading, reader_version, self._assignments.holding_for(reading.source.path))
            count_revision(connection)

    def store_added(self, readings: Iterable[tuple[Reading, GivenMetadata]], reader_version: str) -> None:
        """Store texts, each with its metadata, in one transaction."""
        with self._database.transaction() as connection:
            for reading, metadata in readings:
                self._store(connection, reading, reader_version, [metadata])
            count_revision(connection)

    def _store(
        self, connection: sqlite3.Connection, reading: Reading, reader_version: str, assigned: Sequence[GivenMetadata]
    ) -> None:
        source, path = reading.source, self._locations.stored(reading.source.path)
        file_version = source.size, source.modified_ns, reading.digest
        images = sum(bool(chunk.picture) for chunk in reading.chunks)
        described = merged(reading.front_matter, *assigned), merged(reading.front_matter)
        [(document_id,)] = connection.execute(
            """INSERT INTO documents
               (path, size, modified_ns, digest, reader_version, language, label, reversed_path)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT (path) DO UPDATE SET size = ?2,
               modified_ns = ?3, digest = ?4, reader_version = ?5, language = ?6, label = ?7, error = NULL
               RETURNING id""",
            [path, *file_version, reader_version, reading.language, reading.label, reversed_path(path)],
        )
        connection.execute("REPLACE INTO files VALUES (?, ?, ?)", [document_id, source.stamp, reading.warning])
        for table in ("chunks", "pages", "figures"):
            connection.execute(f"DELETE FROM {table} WHERE document_id = ?", [document_id])
        figures = [(document_id, each, each not in reading.unread_figures) for each in reading.figures]
        connection.executemany("INSERT INTO figures VALUES (?, ?, ?)", figures)
        pages = [(document_id, number, page.state, page.hash, page.error) for number, page in reading.pages.items()]
        connection.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", pages)
        insert_chunks(connection, document_id, reading.chunks)
        connection.execute(
            """UPDATE documents SET first_chunk = (SELECT min(id) FROM chunks WHERE document_id = ?1),
               texts = ?2, images = ?3, metadata = ?4, front_matter = ?5 WHERE id = ?1""",
            [document_id, len(reading.chunks) - images, images, *described],
        )

    def fail(self, path: str, error: str) -> None:
        """Note why a file could not be read. Whatever was read from it before stays searchable."""
        stored = self._locations.stored(path)
        with self._database.transaction() as connection:
            if not connection.execute("UPDATE documents SET error = ? WHERE path = ?", [error, stored]).rowcount:
                row = stored, reversed_path(stored), merged(*self._assignments.holding_for(path)), error
                connection.execute(
                    "INSERT INTO documents (path, reversed_path, metadata, error) VALUES (?, ?, ?, ?)", row
                )
                count_revision(connection)

    def remove(self, ids: Collection[int]) -> None:
        """Delete documents, and note that their text must be wiped from the disk, in case this run stops first."""
        with self._database.transaction() as connection:
            scrub_answers(connection, ids)
            if connection.executemany("DELETE FROM documents WHERE id = ?", [(each,) for each in ids]).rowcount > 0:
                count_revision(connection)
                connection.execute("REPLACE INTO settings VALUES ('needs_scrub', 'yes')")

    def drop_renamed(self, successors: dict[int, str]) -> None:
        """Delete documents that live on at other paths. No text is wiped, and their answers pass to the new ones."""
        with self._database.transaction() as connection:
            for old, path in successors.items():
                connection.execute(
                    """UPDATE OR REPLACE turn_sources SET document_id = (SELECT id FROM documents WHERE path = ?)
                       WHERE document_id = ?""",
                    [self._locations.stored(path), old],
                )
                connection.execute("DELETE FROM documents WHERE id = ?", [old])
                count_revision(connection)

    def stamp(self, document_id: int) -> str:
        return self._database.value("SELECT stamp FROM files WHERE document_id = ?", [document_id]) or ""

    def restamp(self, stamps: dict[int, str]) -> None:
        """Record the new stamps of files whose bytes have not changed, so that they need not be hashed again."""
        with self._database.transaction() as connection:
            sql = "INSERT INTO files VALUES (?1, ?2, NULL) ON CONFLICT DO UPDATE SET stamp = ?2"
            connection.executemany(sql, stamps.items())

    def warnings(self) -> dict[int, str]:
        return dict(self._database.rows("SELECT document_id, warning FROM files WHERE warning NOT NULL"))

    def find(self, text: str, offset: int, limit: int) -> tuple[list[Document], int]:
        """One page of the documents whose path contains `text`, failed and new ones first, and their total number."""
        text = folded(text)
        where = f"WHERE instr({'lower' if text.isascii() else 'folded'}(path), ?)"  # SQLite's own knows only ASCII.
        found = self._select(f"{where} ORDER BY error IS NULL, id DESC LIMIT ? OFFSET ?", [text, limit, offset])
        return found, self._database.value(f"SELECT count(*) FROM documents {where}", [text])

    def pages(self, document_id: int) -> dict[int, PageStatus]:
        rows = self._database.rows("SELECT page, state, hash, error FROM pages WHERE document_id = ?", [document_id])
        return {number: PageStatus(*rest) for number, *rest in rows}

    def count_pages(self) -> dict[str, int]:
        """How many of the store's pages are in each state."""
        return dict(self._database.rows("SELECT state, count(*) FROM pages GROUP BY 1"))

    def unfinished(self) -> set[int]:
        """The documents that have a page still to be read, or one that failed."""
        rows = self._database.rows("SELECT DISTINCT document_id FROM pages WHERE state IN ('unread', 'failed')")
        return {document_id for (document_id,) in rows}

    def with_unread_figures(self) -> dict[int, int]:
        """How many figures each document has still to be scanned, if it has any."""
        return dict(self._database.rows("SELECT document_id, count(*) FROM figures WHERE NOT is_read GROUP BY 1"))

    def count_unread(self) -> int:
        return int(self._database.value("SELECT count(*) FROM pages WHERE state = 'unread'"))
