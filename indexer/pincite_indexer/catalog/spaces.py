"""The store's record of its embedding spaces. Each new vector and each query is checked against that record."""

from functools import lru_cache

import orjson

from pincite_gateway.types import EmbeddingSpace, Probes
from pincite_indexer.catalog.database import Table

_FILLED = "EXISTS (SELECT 1 FROM embeddings WHERE space_id = {})"


class StoredSpaces(Table):
    def all(self) -> dict[str, EmbeddingSpace]:
        rows = self._database.rows("SELECT id, descriptor FROM spaces ORDER BY rowid")
        return {space_id: _parse(descriptor) for space_id, descriptor in rows}

    def add(self, space: EmbeddingSpace) -> None:
        """Record a space, or replace the record of an empty one. The first text space becomes the one that serves."""
        with self._database.transaction() as connection:
            connection.execute(
                f"""INSERT INTO spaces VALUES (?1, ?2) ON CONFLICT DO UPDATE SET descriptor = ?2
                    WHERE NOT {_FILLED.format("?1")}""",
                [space.id, orjson.dumps(space).decode()],
            )
            if "text" in space.lanes:
                connection.execute("INSERT OR IGNORE INTO settings VALUES ('text_space', ?)", [space.id])

    def filled(self) -> dict[str, EmbeddingSpace]:
        """The spaces that hold at least one vector."""
        rows = self._database.rows(f"SELECT id, descriptor FROM spaces WHERE {_FILLED.format('spaces.id')}")
        return {space_id: _parse(descriptor) for space_id, descriptor in rows}

    def drop(self, space_id: str) -> None:
        with self._database.transaction() as connection:
            connection.execute("DELETE FROM spaces WHERE id = ?", [space_id])
            connection.execute("DELETE FROM settings WHERE key = 'text_space' AND value = ?", [space_id])
            connection.execute(
                "DELETE FROM probes WHERE NOT EXISTS (SELECT 1 FROM spaces WHERE instr(descriptor, fingerprint))"
            )

    def serve_text(self, space_id: str) -> None:
        self._database.set("text_space", space_id)

    def probes(self, space: EmbeddingSpace) -> Probes:
        wanted = {embedder.fingerprint for embedder in space.embedders}
        return {key: vectors for key, vectors in self.all_probes().items() if key in wanted}

    def all_probes(self) -> Probes:
        return dict(self._database.rows("SELECT * FROM probes"))

    def keep_probes(self, probes: Probes) -> None:
        with self._database.transaction() as connection:
            connection.executemany("INSERT OR IGNORE INTO probes VALUES (?, ?)", probes.items())

    def serving_text(self) -> str | None:
        return self._database.setting("text_space")


@lru_cache(maxsize=64)
def _parse(descriptor: str) -> EmbeddingSpace:
    return EmbeddingSpace.from_json(orjson.loads(descriptor))
