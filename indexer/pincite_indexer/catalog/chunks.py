"""Chunks: how they are stored, and the ways they are looked up."""

import hashlib
import sqlite3
import struct
from collections.abc import Iterator, Sequence

import orjson

from pincite_indexer.catalog.database import Database
from pincite_indexer.types import GRID, Chunk, Passage

_BOX, _MARK = struct.Struct("<4H"), struct.Struct("<6H")
BATCH = 2_000


def insert_chunks(connection: sqlite3.Connection, document_id: int, chunks: list[Chunk]) -> None:
    connection.executemany(
        """INSERT INTO chunks (document_id, modality, hash, page, place, line, headings, text, boxes, marks, picture)
           VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        ((document_id, *_row(chunk)) for chunk in chunks),
    )


def _row(chunk: Chunk) -> tuple[object, ...]:
    content = (
        ("image" if chunk.picture else "text"),
        hashlib.sha256(chunk.picture or (chunk.text or "").encode()).digest()[:16],
    )
    place = chunk.page, chunk.place, chunk.line, orjson.dumps(chunk.headings).decode()
    boxes = b"".join([_BOX.pack(*box) for box in chunk.boxes])
    marks = b"".join([_MARK.pack(start, end, *box) for start, end, box in chunk.marks])
    return *content, *place, chunk.text, boxes, marks, chunk.picture


def as_json(ids: Sequence[int]) -> str:
    """Any number of IDs as one SQL parameter, for `json_each`."""
    return orjson.dumps(ids).decode()


class Chunks:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self, modality: str | None = None) -> int:
        return int(
            self._database.value("SELECT count(*) FROM chunks WHERE ?1 IS NULL OR modality = ?1", [modality])
        )

    def passages(self, ids: Sequence[int]) -> list[Passage]:
        """In the order given. A chunk that has just been removed is left out."""
        rows = self._database.rows(
            """SELECT chunks.id, document_id, documents.path, page, place, line, headings, modality, text, boxes
               FROM json_each(?) AS wanted CROSS JOIN chunks ON chunks.id = wanted.value
               JOIN documents ON documents.id = document_id ORDER BY wanted.key""",
            [as_json(ids)],
        )
        return [
            Passage(
                chunk_id,
                document_id,
                path,
                page,
                place,
                line,
                orjson.loads(headings),
                modality,
                text,
                _unpack(boxes),
            )
            for chunk_id, document_id, path, page, place, line, headings, modality, text, boxes in rows
        ]

    def picture(self, chunk_id: int) -> bytes | None:
        picture: bytes | None = self._database.value("SELECT picture FROM chunks WHERE id = ?", [chunk_id])
        return picture

    def image_ids(self) -> list[int]:
        return [
            chunk_id for (chunk_id,) in self._database.rows("SELECT id FROM chunks WHERE modality = 'image'")
        ]

    def has_images(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM chunks WHERE modality = 'image' LIMIT 1"))

    def ids_in(self, documents: Sequence[int]) -> list[int]:
        sql = "SELECT id FROM chunks WHERE document_id IN (SELECT value FROM json_each(?))"
        return [chunk_id for (chunk_id,) in self._database.rows(sql, [as_json(documents)])]

    def texts_between(self, after: int, upto: int) -> Iterator[tuple[int, int, str]]:
        """(ID, document, text) for the text chunks in a range of IDs."""
        sql = "SELECT id, document_id, text FROM chunks WHERE id > ? AND id <= ? AND text NOT NULL ORDER BY id LIMIT ?"
        while rows := self._database.rows(sql, [after, upto, BATCH]):
            yield from rows
            after = rows[-1][0]

    def removed_between(self, after: int, upto: int) -> list[int]:
        rows = self._database.rows("SELECT chunk_id FROM removals WHERE id > ? AND id <= ?", [after, upto])
        return [chunk_id for (chunk_id,) in rows]


def _unpack(boxes: bytes) -> list[list[float]]:
    return [[x0 / GRID, y0 / GRID, x1 / GRID, y1 / GRID] for x0, y0, x1, y1 in _BOX.iter_unpack(boxes)]
