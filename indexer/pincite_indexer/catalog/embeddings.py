"""The catalog's vectors, and the backlog of chunks that have none yet. The backlog is a query, so it cannot be lost."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pincite_gateway.types import EmbeddingSpace, Matrix, Modality
from pincite_indexer.catalog.chunks import as_json
from pincite_indexer.catalog.database import Table
from pincite_indexer.types import with_context

# A chunk is owed a vector if it has none in the space ?1. The `filled` table says from which ID on to look.
_OWED = """chunks.id > coalesce((SELECT upto FROM filled WHERE space_id = ?1 AND filled.modality = ?2), 0)
           AND NOT EXISTS (SELECT 1 FROM embeddings WHERE chunk_id = chunks.id AND space_id = ?1)"""
_BY_ID = "+chunks.modality = ?2"  # The plus makes SQLite scan by ID, and not through the index on modality.
_LINK = f"""INSERT INTO embeddings (space_id, chunk_id, vector_id)
            SELECT ?1, chunks.id, vectors.id FROM chunks CROSS JOIN vectors USING (hash)
            WHERE fingerprint = ?3 AND {_OWED}"""

BATCH = 2_000


class Lane(NamedTuple):
    """A lane is one modality, text or image, of one space, with the fingerprint of the model that embeds it."""

    space_id: str
    modality: Modality
    fingerprint: str

    @staticmethod
    def of(space: EmbeddingSpace, modality: Modality) -> Lane:
        return Lane(space.id, modality, space.embedder("document", modality).fingerprint)

    @staticmethod
    def all_of(space: EmbeddingSpace) -> list[Lane]:
        return [Lane.of(space, modality) for modality in space.lanes]


class Embeddings(Table):
    def count(self, space_id: str) -> int:
        return int(self._database.value("SELECT count(*) FROM embeddings WHERE space_id = ?", [space_id]))

    def count_owed(self, lane: Lane) -> int:
        return int(self._database.value(f"SELECT count(*) FROM chunks WHERE {_BY_ID} AND {_OWED}", lane[:2]))

    def is_filled(self, lane: Lane) -> bool:
        """Whether the lane is known, without counting, to have no backlog."""
        sql = "SELECT upto >= (SELECT max(id) FROM chunks) FROM filled WHERE space_id = ? AND modality = ?"
        return bool(self._database.value(sql, lane[:2]))

    def count_without_any(self, modality: Modality) -> int:
        sql = """SELECT count(*) FROM chunks WHERE +modality = ?1
                 AND id > coalesce((SELECT max(upto) FROM filled WHERE modality = ?1), 0)
                 AND NOT EXISTS (SELECT 1 FROM embeddings WHERE chunk_id = chunks.id)"""
        return int(self._database.value(sql, [modality]))

    def reuse(self, lane: Lane) -> None:
        """Give each owed chunk the vector that its content already has, and note how far the lane is now full."""
        with self._database.transaction() as connection:
            connection.execute(f"{_LINK} AND {_BY_ID}", lane)
            first_owed = f"SELECT chunks.id FROM chunks WHERE {_BY_ID} AND {_OWED} ORDER BY chunks.id LIMIT 1"
            upto = f"coalesce(({first_owed}) - 1, (SELECT max(id) FROM chunks), 0)"
            connection.execute(f"INSERT OR REPLACE INTO filled VALUES (?1, ?2, {upto})", lane[:2])

    def owed(self, lane: Lane, size: int) -> Iterator[dict[bytes, str | bytes]]:
        """Yield batches of the content that has no vector, by hash. Content that many chunks share is yielded once."""
        sql = f"""SELECT id, hash, context, text, picture FROM chunks WHERE id > ?3 AND {_BY_ID} AND {_OWED}
                  AND NOT EXISTS (SELECT 1 FROM chunks AS twin WHERE twin.modality = ?2 AND twin.hash = chunks.hash
                                  AND twin.id < chunks.id)
                  ORDER BY id LIMIT ?4"""
        after = self._database.value("SELECT upto FROM filled WHERE space_id = ? AND modality = ?", lane[:2]) or 0
        while rows := self._database.rows(sql, [lane.space_id, lane.modality, after, size]):
            yield {key: picture or with_context(context, text) for _, key, context, text, picture in rows}
            after = rows[-1][0]

    def store(self, lane: Lane, hashes: list[bytes], matrix: Matrix) -> int:
        """Store a vector for each content hash, and return how many chunks that gave a vector."""
        rows = [(lane.fingerprint, key, row.tobytes()) for key, row in zip(hashes, matrix.astype("<f4"), strict=True)]
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO vectors (fingerprint, hash, vector) VALUES (?, ?, ?)", rows)
            return connection.executemany(
                f"{_LINK} AND chunks.modality = ?2 AND hash = ?4", [(*lane, key) for key in hashes]
            ).rowcount

    def between(self, space_id: str, after: int, upto: int) -> Iterator[tuple[Sequence[int], bytearray]]:
        """Yield batches of the chunk IDs and vectors that a space gained in a range of `embeddings` rows."""
        sql = """SELECT embeddings.id, chunk_id, vector FROM embeddings JOIN vectors ON vectors.id = vector_id
                 WHERE space_id = ? AND embeddings.id > ? AND embeddings.id <= ? ORDER BY embeddings.id LIMIT ?"""
        while rows := self._database.rows(sql, [space_id, after, upto, BATCH]):
            counters, chunk_ids, blobs = zip(*rows, strict=True)
            yield chunk_ids, bytearray().join(blobs)
            after = counters[-1]

    def of_chunks(self, space_id: str, chunk_ids: list[int]) -> tuple[list[int], bytearray]:
        """The IDs of the chunks that have a vector, in the order given, and their vectors."""
        sql = """SELECT chunk_id, vector FROM json_each(?) CROSS JOIN embeddings ON chunk_id = value AND space_id = ?
                 CROSS JOIN vectors ON vectors.id = vector_id"""
        rows = self._database.rows(sql, [as_json(chunk_ids), space_id])
        return [chunk_id for chunk_id, _ in rows], bytearray().join([vector for _, vector in rows])

    def sample(self, space_id: str, every: int) -> bytearray:
        sql = """SELECT vector
                 FROM (SELECT vector_id, row_number() OVER () AS number FROM embeddings WHERE space_id = ?)
                 CROSS JOIN vectors ON vectors.id = vector_id WHERE number % ? = 0"""
        return bytearray().join([vector for (vector,) in self._database.rows(sql, [space_id, every])])

    def drop_unused(self) -> None:
        with self._database.transaction() as connection:
            unused = "NOT EXISTS (SELECT 1 FROM embeddings WHERE vector_id = vectors.id)"
            connection.execute(f"DELETE FROM vectors WHERE id IN (SELECT vector_id FROM orphans) AND {unused}")
            connection.execute("DELETE FROM orphans")
