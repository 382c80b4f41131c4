"""Stores chunks in the catalog, and looks them up."""

import hashlib
import sqlite3
import struct
from collections.abc import Iterable, Sequence

import orjson

from pincite_indexer.catalog.database import Table
from pincite_indexer.types import GRID, Chunk, ChunkDetails, Passage, Scope, with_context

_BOX, _MARK = struct.Struct("<4H"), struct.Struct("<6H")


def insert_chunks(connection: sqlite3.Connection, document_id: int, chunks: list[Chunk]) -> None:
    connection.executemany(
        """INSERT INTO chunks (document_id, modality, hash, page, place, line, headings, context, text, boxes,
                              marks, picture, kind, page_label) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        ((document_id, *_row(chunk)) for chunk in chunks),
    )


def _row(chunk: Chunk) -> tuple[object, ...]:
    modality = "image" if chunk.picture else "text"
    digest = hashlib.sha256(chunk.picture or with_context(chunk.context, chunk.text or "").encode()).digest()[:16]
    place = chunk.page, chunk.place, chunk.line, orjson.dumps(chunk.headings).decode()
    boxes = b"".join([_BOX.pack(*box) for box in chunk.boxes])
    marks = b"".join([_MARK.pack(start, end, *box) for start, end, box in chunk.marks])
    return (
        modality,
        digest,
        *place,
        chunk.context,
        chunk.text,
        boxes,
        marks,
        chunk.picture,
        chunk.kind,
        chunk.page_label,
    )


def as_json(ids: Iterable[int | str]) -> str:
    """Pack any number of IDs into one SQL parameter, which `json_each` unpacks."""
    return orjson.dumps(list(ids)).decode()


class Chunks(Table):
    def passages(self, ids: Sequence[int]) -> list[Passage]:
        rows = self._database.rows(
            """SELECT chunks.id, document_id, documents.path, page, place, line, headings, modality, text, boxes,
                      language, context, kind, page_label, CASE kind WHEN 'figure' THEN nullif(context, '') END
               FROM json_each(?) AS wanted CROSS JOIN chunks ON chunks.id = wanted.value
               JOIN documents ON documents.id = document_id""",
            [as_json(ids)],
        )
        found = {}
        for chunk_id, document_id, path, page, place, line, headings, modality, text, packed, *rest in rows:
            boxes = [[x0 / GRID, y0 / GRID, x1 / GRID, y1 / GRID] for x0, y0, x1, y1 in _BOX.iter_unpack(packed)]
            where = self._locations.actual(path), page, place, line, orjson.loads(headings)
            found[chunk_id] = Passage(chunk_id, document_id, *where, modality, text, boxes, *rest)
        return [found[chunk_id] for chunk_id in ids if chunk_id in found]

    def details(self, chunk_id: int) -> ChunkDetails:
        for packed, picture in self._database.rows("SELECT marks, picture FROM chunks WHERE id = ?", [chunk_id]):
            return ChunkDetails([(row[0], row[1], row[2:]) for row in _MARK.iter_unpack(packed)], picture)
        return ChunkDetails([], None)

    def containing(self, text: str, limit: int, scope: Scope | None) -> list[int]:
        sql = """SELECT id FROM chunks WHERE instr(text, ?1)
                 AND (?3 IS NULL OR document_id IN (SELECT value FROM json_each(?3))) LIMIT ?2"""
        return [chunk_id for (chunk_id,) in self._database.rows(sql, [text, limit, scope and as_json(scope.documents)])]

    def image_ids(self) -> list[int]:
        return [chunk_id for (chunk_id,) in self._database.rows("SELECT id FROM chunks WHERE modality = 'image'")]

    def has_images(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM chunks WHERE modality = 'image' LIMIT 1"))

    def documents_between(self, after: int, upto: int) -> list[int]:
        """The IDs of the documents that have text chunks in a range of chunk IDs."""
        sql = "SELECT DISTINCT document_id FROM chunks WHERE id > ? AND id <= ? AND text NOT NULL ORDER BY id"
        return [document_id for (document_id,) in self._database.rows(sql, [after, upto])]

    def removed_between(self, after: int, upto: int) -> list[int]:
        rows = self._database.rows("SELECT chunk_id FROM removals WHERE id > ? AND id <= ?", [after, upto])
        return [chunk_id for (chunk_id,) in rows]
