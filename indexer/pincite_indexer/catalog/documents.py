"""Documents: each changes in one transaction, so a search sees the old version or the new, never a mix."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from pincite_gateway.types import Modality
from pincite_indexer.catalog.chunks import insert_chunks
from pincite_indexer.catalog.database import Database
from pincite_indexer.catalog.locations import Locations
from pincite_indexer.types import Metadata, PageStatus, Reading, Source, digest_of


class Document(NamedTuple):
    id: int
    path: str
    size: int | None
    modified_ns: int | None
    digest: str | None
    reader_version: str | None
    error: str | None
    language: str
    label: str
    first_chunk: int | None
    texts: int
    images: int
    metadata: str | None  # JSON; None for a file

    def matches_file(self) -> bool:
        """Whether its file still has the bytes that were indexed, wherever it has been copied since."""
        try:
            stat = Path(self.path).stat()
            return stat.st_size == self.size and _remembered_digest(Source.of(self.path, stat)) == self.digest
        except OSError:
            return False

    @property
    def chunk_ids(self) -> range:
        return range(self.first_chunk or 0, (self.first_chunk or 0) + self.texts + self.images)


def _remembered_digest(source: Source) -> str:
    """A file that changed a moment ago has no stamp to remember its digest by."""
    return (_digest if source.stamp else _digest.__wrapped__)(source)


@lru_cache(maxsize=1024)
def _digest(source: Source) -> str:
    return digest_of(Path(source.path))


class _Runs(NamedTuple):
    end: int
    firsts: list[int]
    documents: list[int]


_SELECT = f"SELECT {', '.join(Document._fields)} FROM documents"


class Documents:
    def __init__(self, database: Database, locations: Locations) -> None:
        self._database, self._locations = database, locations
        self._runs = _Runs(0, [], [0])

    def get(self, document_id: int) -> Document | None:
        return next(iter(self._select("WHERE id = ?", [document_id])), None)

    def at(self, path: str) -> Document | None:
        return next(iter(self._select("WHERE path = ?", [self._locations.stored(path)])), None)

    def all(self) -> list[Document]:
        return self._select("ORDER BY path")

    def under(self, root: str) -> dict[str, Document]:
        """The document at this path, or those in this folder, by path."""
        condition, values = self._locations.under(root)
        return {document.path: document for document in self._select(f"WHERE {condition}", values)}

    def has_content(self, digest: str) -> bool:
        return bool(self._database.value("SELECT 1 FROM documents WHERE digest = ?", [digest]))

    def _select(self, clauses: str, values: Sequence[object] = ()) -> list[Document]:
        rows = self._database.rows(f"{_SELECT} {clauses}", values)
        return [Document(document_id, self._locations.actual(path), *rest) for document_id, path, *rest in rows]

    def count_chunks(self, modality: Modality | None = None) -> int:
        columns = {"text": "texts", "image": "images", None: "texts + images"}[modality]
        return int(self._database.value(f"SELECT total({columns}) FROM documents"))

    def owners(self, chunk_ids: Sequence[int]) -> dict[int, int]:
        """Each chunk's document. A document's chunks have consecutive IDs, so only its first is looked up, once."""
        if max(chunk_ids, default=-1) >= self._runs.end:
            rows = self._chunk_runs()
            end = max((first + size for first, size, _ in rows[-1:]), default=0)
            self._runs = _Runs(end, [first for first, _, _ in rows], [0, *(document for _, _, document in rows)])
        _, firsts, documents = self._runs
        return {chunk_id: documents[bisect_right(firsts, chunk_id)] for chunk_id in chunk_ids}

    def spread(self, count: int) -> list[int]:
        """About `count` chunks from all through the store."""
        runs = self._chunk_runs()
        every = max(sum(size for _, size, _ in runs) // count, 1)
        return list(islice((each for first, size, _ in runs for each in range(first, first + size)), 0, None, every))

    def _chunk_runs(self) -> list[tuple[int, int, int]]:
        sql = "SELECT first_chunk, texts + images, id FROM documents WHERE first_chunk NOT NULL ORDER BY 1"
        return self._database.rows(sql)

    def store(self, reading: Reading, reader_version: str, metadata: Metadata | None = None) -> None:
        source, path = reading.source, self._locations.stored(reading.source.path)
        with self._database.transaction() as connection:
            [(document_id,)] = connection.execute(
                """INSERT INTO documents (path, size, modified_ns, digest, reader_version, language, label)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (path) DO UPDATE SET size = ?2, modified_ns = ?3,
                   digest = ?4, reader_version = ?5, language = ?6, label = ?7, error = NULL
                   RETURNING id""",
                [
                    path,
                    source.size,
                    source.modified_ns,
                    reading.digest,
                    reader_version,
                    reading.language,
                    reading.label,
                ],
            )
            connection.execute("REPLACE INTO files VALUES (?, ?, ?)", [document_id, source.stamp, reading.warning])
            connection.execute("DELETE FROM chunks WHERE document_id = ?", [document_id])
            connection.execute("DELETE FROM pages WHERE document_id = ?", [document_id])
            pages = [(document_id, number, page.state, page.hash, page.error) for number, page in reading.pages.items()]
            connection.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", pages)
            insert_chunks(connection, document_id, reading.chunks)
            images = sum(bool(chunk.picture) for chunk in reading.chunks)
            connection.execute(
                """UPDATE documents SET first_chunk = (SELECT min(id) FROM chunks WHERE document_id = ?1),
                   texts = ?2, images = ?3, metadata = ?4 WHERE id = ?1""",
                [
                    document_id,
                    len(reading.chunks) - images,
                    images,
                    None if metadata is None else orjson.dumps(dict(metadata)).decode(),
                ],
            )

    def fail(self, path: str, error: str) -> None:
        """Note why a file could not be read. Whatever was read from it before stays searchable."""
        self._database.rows(
            "INSERT INTO documents (path, error) VALUES (?1, ?2) ON CONFLICT (path) DO UPDATE SET error = ?2",
            [self._locations.stored(path), error],
        )

    def remove(self, ids: Iterable[int], *, scrub: bool = True) -> None:
        """With `scrub`, the catalog notes that their words must yet be wiped from the disk, in case the run stops."""
        with self._database.transaction() as connection:
            removed = connection.executemany("DELETE FROM documents WHERE id = ?", [(each,) for each in ids]).rowcount
            if scrub and removed > 0:
                connection.execute("REPLACE INTO settings VALUES ('needs_scrub', 'yes')")

    def stamp(self, document_id: int) -> str:
        return self._database.value("SELECT stamp FROM files WHERE document_id = ?", [document_id]) or ""

    def restamp(self, stamps: dict[int, str]) -> None:
        """For files whose bytes proved to be the same, although their stamps were not."""
        with self._database.transaction() as connection:
            sql = "INSERT INTO files VALUES (?1, ?2, NULL) ON CONFLICT DO UPDATE SET stamp = ?2"
            connection.executemany(sql, stamps.items())

    def warnings(self) -> dict[int, str]:
        return dict(self._database.rows("SELECT document_id, warning FROM files WHERE warning NOT NULL"))

    def count_pages(self, document_id: int | None = None) -> dict[str, int]:
        """By state, in one document or in all."""
        where, values = ("", []) if document_id is None else ("WHERE document_id = ?", [document_id])
        return dict(self._database.rows(f"SELECT state, count(*) FROM pages {where} GROUP BY 1", values))

    def listed(self, containing: str, offset: int, limit: int) -> tuple[list[Document], int]:
        """A page of the documents whose path holds some text, failures and the newest first; and how many do."""
        where = "WHERE instr(lower(path), lower(?))"
        page = self._select(f"{where} ORDER BY error IS NULL, id DESC LIMIT ? OFFSET ?", [containing, limit, offset])
        return page, self._database.value(f"SELECT count(*) FROM documents {where}", [containing])

    def page_states(self) -> dict[int, dict[str, int]]:
        """For each document, how many of its pages are in each state."""
        return self._by_document("SELECT document_id, state, count(*) FROM pages GROUP BY 1, 2")

    def pages(self, document_id: int) -> dict[int, PageStatus]:
        rows = self._database.rows("SELECT page, state, hash, error FROM pages WHERE document_id = ?", [document_id])
        return {number: PageStatus(*rest) for number, *rest in rows}

    def page_errors(self) -> dict[int, dict[int, str]]:
        return self._by_document("SELECT document_id, page, error FROM pages WHERE error NOT NULL")

    def _by_document(self, sql: str) -> dict[int, dict[Any, Any]]:
        grouped: dict[int, dict[Any, Any]] = {}
        for document_id, key, value in self._database.rows(sql):
            grouped.setdefault(document_id, {})[key] = value
        return grouped

    def unfinished(self) -> set[int]:
        """The documents that have a page still to be read, or one that failed."""
        rows = self._database.rows("SELECT DISTINCT document_id FROM pages WHERE state IN ('unread', 'failed')")
        return {document_id for (document_id,) in rows}

    def count_unread(self) -> int:
        return int(self._database.value("SELECT count(*) FROM pages WHERE state = 'unread'"))
