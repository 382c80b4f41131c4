"""Chunks: how they are stored, and the ways they are looked up."""

import hashlib
import sqlite3
import struct
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import islice

import orjson

from pincite_indexer.catalog.database import Database
from pincite_indexer.types import GRID, Chunk, Passage

_BOX, _MARK = struct.Struct("<4H"), struct.Struct("<6H")
BATCH = 2_000


def insert_chunks(connection: sqlite3.Connection, document_id: int, chunks: list[Chunk]) -> None:
    connection.executemany(
        """INSERT INTO chunks (document_id, modality, hash, page, place, line, headings, context, text, boxes,
                              marks, picture) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        ((document_id, *_row(chunk)) for chunk in chunks),
    )


def _row(chunk: Chunk) -> tuple[object, ...]:
    content = (
        ("image" if chunk.picture else "text"),
        hashlib.sha256(chunk.picture or with_context(chunk.context, chunk.text or "").encode()).digest()[:16],
    )
    place = chunk.page, chunk.place, chunk.line, orjson.dumps(chunk.headings).decode()
    boxes = b"".join([_BOX.pack(*box) for box in chunk.boxes])
    marks = b"".join([_MARK.pack(start, end, *box) for start, end, box in chunk.marks])
    return *content, *place, chunk.context, chunk.text, boxes, marks, chunk.picture


def with_context(context: str, text: str) -> str:
    """What is embedded, indexed and reranked for a chunk."""
    return f"{context}\n{text}" if context else text


def as_json(ids: Sequence[int | str]) -> str:
    """Any number of IDs as one SQL parameter, for `json_each`."""
    return orjson.dumps(ids).decode()


class Chunks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._runs: tuple[int, list[int], list[int]] = 0, [], [0]

    def count(self, modality: str | None = None) -> int:
        columns = {"text": "texts", "image": "images", None: "texts + images"}[modality]
        return int(self._database.value(f"SELECT total({columns}) FROM documents"))

    def passages(self, ids: Sequence[int]) -> list[Passage]:
        """In the order given. A chunk that has just been removed is left out."""
        rows = self._database.rows(
            """SELECT chunks.id, document_id, documents.path, page, place, line, headings, modality, text, boxes,
                      language, context
               FROM json_each(?) AS wanted CROSS JOIN chunks ON chunks.id = wanted.value
               JOIN documents ON documents.id = document_id""",
            [as_json(ids)],
        )
        found = {
            row[0]: Passage._make((*row[:6], orjson.loads(row[6]), row[7], row[8], _unpack(row[9]), *row[10:]))
            for row in rows
        }
        return [found[chunk_id] for chunk_id in ids if chunk_id in found]

    def owners(self, ids: Sequence[int]) -> dict[int, int]:
        """Each chunk's document. A document's chunks have consecutive IDs, so only its first is looked up, once."""
        highest, firsts, documents = self._runs
        if max(ids, default=0) > highest:
            highest = self._database.reach().chunks
            rows = self._database.rows("SELECT first_chunk, id FROM documents WHERE first_chunk NOT NULL ORDER BY 1")
            firsts, documents = [first for first, _ in rows], [0, *(document for _, document in rows)]
            self._runs = highest, firsts, documents
        return {chunk_id: documents[bisect_right(firsts, chunk_id)] for chunk_id in ids}

    @property
    def version(self) -> int:
        """It changes when `owners` meets a chunk that is newer than any it knew."""
        return self._runs[0]

    def title(self, document_id: int) -> str:
        sql = "SELECT headings ->> 0 FROM chunks WHERE document_id = ? ORDER BY id LIMIT 1"
        return self._database.value(sql, [document_id]) or ""

    def boxes_of(self, chunk_id: int, start: int, end: int) -> list[list[float]]:
        """Where text[start:end] of a chunk is drawn. Within a sentence, the ends are found by counting letters."""
        boxes = []
        for first, last, x0, y0, x1, y1 in _MARK.iter_unpack(
            self._database.value("SELECT marks FROM chunks WHERE id = ?", [chunk_id]) or b""
        ):
            if first < end and start < last:
                letter = (x1 - x0) / (last - first)
                left, right = x0 + letter * max(start - first - 1, 0), x1 - letter * max(last - end - 2, 0)
                boxes.append([round(edge / GRID, 4) for edge in (left, y0, right, y1)])
        return boxes

    def containing(self, text: str, limit: int, documents: Sequence[int] | None) -> list[int]:
        """By reading every chunk, so only for what no index holds: a query of punctuation alone."""
        sql = """SELECT id FROM chunks WHERE instr(text, ?1)
                 AND (?3 IS NULL OR document_id IN (SELECT value FROM json_each(?3))) LIMIT ?2"""
        return [chunk_id for (chunk_id,) in self._database.rows(sql, [text, limit, documents and as_json(documents)])]

    def picture(self, chunk_id: int) -> bytes | None:
        picture: bytes | None = self._database.value("SELECT picture FROM chunks WHERE id = ?", [chunk_id])
        return picture

    def on_page(self, document_id: int, page: int) -> list[int]:
        rows = self._database.rows("SELECT id FROM chunks WHERE document_id = ? AND page = ?", [document_id, page])
        return [chunk_id for (chunk_id,) in rows]

    def spread(self, count: int) -> list[int]:
        """About `count` chunks from all through the store."""
        runs = self._database.rows("SELECT first_chunk, texts + images FROM documents WHERE first_chunk NOT NULL")
        every = max(sum(size for _, size in runs) // count, 1)
        return list(islice((each for first, size in runs for each in range(first, first + size)), 0, None, every))

    def image_ids(self) -> list[int]:
        return [chunk_id for (chunk_id,) in self._database.rows("SELECT id FROM chunks WHERE modality = 'image'")]

    def has_images(self) -> bool:
        return bool(self._database.value("SELECT 1 FROM chunks WHERE modality = 'image' LIMIT 1"))

    def ids_in(self, documents: Sequence[int]) -> list[int]:
        sql = "SELECT id FROM chunks WHERE document_id IN (SELECT value FROM json_each(?))"
        return [chunk_id for (chunk_id,) in self._database.rows(sql, [as_json(documents)])]

    def texts_between(self, after: int, upto: int) -> Iterator[tuple[int, int, str]]:
        """(ID, document, text) for the text chunks in a range of IDs."""
        sql = """SELECT id, document_id, context, text FROM chunks
                 WHERE id > ? AND id <= ? AND text NOT NULL ORDER BY id LIMIT ?"""
        while rows := self._database.rows(sql, [after, upto, BATCH]):
            yield from ((chunk_id, document, with_context(context, text)) for chunk_id, document, context, text in rows)
            after = rows[-1][0]

    def removed_between(self, after: int, upto: int) -> list[int]:
        rows = self._database.rows("SELECT chunk_id FROM removals WHERE id > ? AND id <= ?", [after, upto])
        return [chunk_id for (chunk_id,) in rows]


def _unpack(boxes: bytes) -> list[list[float]]:
    return [[x0 / GRID, y0 / GRID, x1 / GRID, y1 / GRID] for x0, y0, x1, y1 in _BOX.iter_unpack(boxes)]
