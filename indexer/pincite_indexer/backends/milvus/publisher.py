"""Sends the catalog's changes to Milvus. Each step is idempotent, so a run may stop anywhere and be repeated."""

import uuid
from dataclasses import replace
from typing import Any

from pincite_gateway.types import fingerprint
from pincite_indexer.backends.milvus import records
from pincite_indexer.backends.milvus.claim import claim
from pincite_indexer.backends.milvus.records import STORE
from pincite_indexer.backends.milvus.rows import rows_of
from pincite_indexer.backends.milvus.schemas import CHUNKS, PAGES, RECORDS, collection_of
from pincite_indexer.backends.milvus.server import Row, Server
from pincite_indexer.backends.scoring import as_matrix
from pincite_indexer.backends.summary import Summary
from pincite_indexer.catalog import Catalog

STEP = 5_000  # Progress is committed after this many chunks, vectors or removals.


class Publisher:
    """Makes one pass over the changes. Only the holder of the store's write lock may use it."""

    def __init__(self, server: Server, catalog: Catalog, summary: Summary) -> None:
        self._server, self._catalog, self._database = server, catalog, catalog.database
        self._summary = summary
        self._spaces = list(summary.spaces.values())
        self._state, self._unneeded = claim(server, catalog)
        self._mark = uuid.uuid4().hex

    def publish(self) -> int:
        """Return how many rows were written. New chunks go in before old ones go out, so no document goes missing."""
        if self._state.format < records.FORMAT:  # An earlier format has other terms, so every document is sent again.
            self._database.rows("REPLACE INTO outbox (document_id) SELECT id FROM documents")
        self._commit(folder=str(self._catalog.folder), format=records.FORMAT)
        summary = fingerprint(record=records.record_of(self._catalog, STORE))
        if summary != self._state.summary and self._state.version:
            self._database.rows("REPLACE INTO outbox (document_id) VALUES (?)", [STORE])
        written = self._send_documents() + self._send_vectors()
        self._send_removals()
        vectors = {
            collection_of(space): {lane: self._summary.vectors[space.id, lane] for lane in space.lanes}
            for space in self._spaces
        }
        self._commit(summary=summary, vectors=vectors)
        for name in self._unneeded:
            self._server.drop(name)
        return written

    def _commit(self, **changes: Any) -> None:
        if (state := replace(self._state, **changes)) != self._state:
            if state.mark != self._mark:
                self._database.set("milvus", f"{state.mark} {self._mark}")
            self._state = replace(state, mark=self._mark)
            records.write_state(self._server, self._state)

    def _send_documents(self) -> int:
        written, sql = 0, "SELECT document_id, version FROM outbox WHERE version > ? ORDER BY version LIMIT 1000"
        while changes := self._database.rows(sql, [self._state.version]):
            rows: dict[str, list[Row]] = {CHUNKS: [], PAGES: [], RECORDS: []}
            sent, languages = {}, set(self._state.languages)
            for document_id, version in changes:
                record = records.record_of(self._catalog, document_id)
                for document in self._catalog.documents.get([document_id]):
                    passages = self._catalog.chunks.passages(document.chunk_ids)
                    chunks, pages = rows_of(document, passages, self._catalog.chunks.details)
                    rows[CHUNKS] += chunks
                    rows[PAGES] += pages
                    record["page_starts"] = [page["id"] for page in pages]
                    languages.add(document.language)
                rows[RECORDS] += records.to_rows(document_id, version, record)
                sent[document_id] = version
                if len(rows[CHUNKS]) >= STEP:
                    break
            for name, its_rows in rows.items():
                self._server.upsert(name, its_rows)
            last_chunk = max([self._state.last_chunk, *(row["id"] for row in rows[CHUNKS])])
            self._commit(version=max(sent.values()), last_chunk=last_chunk, languages=sorted(languages))
            self._server.delete(RECORDS, f"document in {list(sent)} and version not in {list(sent.values())}")
            self._server.delete(PAGES, f"document in {list(sent)} and id not in {[row['id'] for row in rows[PAGES]]}")
            written += len(rows[CHUNKS])
        return written

    def _send_vectors(self) -> int:
        written, goal = 0, self._database.watermark().embeddings
        pictures = set(self._catalog.chunks.image_ids() if goal > self._state.embeddings else ())
        for start in range(self._state.embeddings, goal, STEP):
            end = min(start + STEP, goal)
            for space in self._spaces:
                for chunk_ids, vectors in self._catalog.embeddings.between(space.id, start, end):
                    owners = zip(chunk_ids, map(self._summary.chunks.owner, chunk_ids), strict=True)
                    rows = [
                        {"id": chunk_id, "document": owner, "picture": int(chunk_id in pictures), "vector": vector}
                        for (chunk_id, owner), vector in zip(owners, as_matrix(space, vectors), strict=True)
                    ]
                    self._server.upsert(collection_of(space), rows)
                    written += len(rows)
            self._commit(embeddings=end)
        return written

    def _send_removals(self) -> None:
        goal = self._database.watermark().removals
        for start in range(self._state.removals, goal, STEP):
            removed = self._catalog.chunks.removed_between(start, end := min(start + STEP, goal))
            for name in [CHUNKS, PAGES, *map(collection_of, self._spaces)]:
                self._server.delete(name, f"id in {removed}")
            self._commit(removals=end)
