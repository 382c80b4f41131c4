"""Vectors, and the backlog: the chunks that have none yet. The backlog is a query, so it cannot be lost."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pincite_gateway.types import EmbeddingSpace, Matrix, Modality
from pincite_indexer.catalog.chunks import BATCH, as_json, with_context
from pincite_indexer.catalog.database import Database

_OWED = "modality = ?2 AND NOT EXISTS (SELECT 1 FROM embeddings WHERE chunk_id = chunks.id AND space_id = ?1)"
_LINK = f"""INSERT INTO embeddings (space_id, chunk_id, vector_id)
            SELECT ?1, chunks.id, vectors.id FROM chunks CROSS JOIN vectors USING (hash)
            WHERE fingerprint = ?3 AND {_OWED}"""


class Lane(NamedTuple):
    """A modality that a space embeds documents in."""

    space_id: str
    modality: Modality
    fingerprint: str

    @staticmethod
    def all_of(space: EmbeddingSpace) -> list["Lane"]:
        return [Lane(space.id, lane, space.embedder("document", lane).fingerprint) for lane in space.lanes]


class Embeddings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def count(self, space_id: str) -> int:
        return int(self._database.value("SELECT count(*) FROM embeddings WHERE space_id = ?", [space_id]))

    def count_owed(self, lane: Lane) -> int:
        return int(self._database.value(f"SELECT count(*) FROM chunks WHERE {_OWED}", lane[:2]))

    def count_without_any(self, modality: Modality) -> int:
        sql = "SELECT count(*) FROM chunks WHERE modality = ? AND id NOT IN (SELECT chunk_id FROM embeddings)"
        return int(self._database.value(sql, [modality]))

    def reuse(self, lane: Lane) -> None:
        """Give each owed chunk the vector that its content already has, if it has one."""
        self._database.rows(_LINK, lane)

    def owed(self, lane: Lane, size: int) -> Iterator[dict[bytes, str | bytes]]:
        """Batches of content that has no vector, by hash. Content that stands in many places comes once."""
        sql = f"""SELECT hash, context, text, picture FROM chunks WHERE {_OWED} AND hash > ?3
                  GROUP BY hash ORDER BY hash LIMIT ?4"""
        after = b""
        while rows := self._database.rows(sql, [lane.space_id, lane.modality, after, size]):
            yield {key: picture or with_context(context, text) for key, context, text, picture in rows}
            after = rows[-1][0]

    def store(self, lane: Lane, hashes: list[bytes], matrix: Matrix) -> int:
        """Returns how many chunks this gave a vector."""
        rows = [(lane.fingerprint, key, row.tobytes()) for key, row in zip(hashes, matrix.astype("<f4"), strict=True)]
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO vectors (fingerprint, hash, vector) VALUES (?, ?, ?)", rows)
            return connection.executemany(f"{_LINK} AND hash = ?4", [(*lane, key) for key in hashes]).rowcount

    def between(self, space_id: str, after: int, upto: int) -> Iterator[tuple[Sequence[int], bytearray]]:
        """Batches of (chunk IDs, vectors) that a space gained in a range of the `embeddings` counter."""
        sql = """SELECT embeddings.id, chunk_id, vector FROM embeddings JOIN vectors ON vectors.id = vector_id
                 WHERE space_id = ? AND embeddings.id > ? AND embeddings.id <= ? ORDER BY embeddings.id LIMIT ?"""
        while rows := self._database.rows(sql, [space_id, after, upto, BATCH]):
            counters, chunk_ids, blobs = zip(*rows, strict=True)
            yield chunk_ids, bytearray().join(blobs)
            after = counters[-1]

    def among(self, space_id: str, chunk_ids: list[int], upto: int) -> list[int]:
        sql = """SELECT chunk_id FROM json_each(?) CROSS JOIN embeddings ON chunk_id = value
                 WHERE space_id = ? AND embeddings.id <= ?"""
        return [chunk_id for (chunk_id,) in self._database.rows(sql, [as_json(chunk_ids), space_id, upto])]

    def drop_unused(self) -> None:
        self._database.rows("DELETE FROM vectors WHERE id NOT IN (SELECT vector_id FROM embeddings)")
