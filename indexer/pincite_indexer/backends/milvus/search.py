"""Keyword search, vector search and passages, in Milvus."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix, Modality
from pincite_indexer import readers
from pincite_indexer.backends.milvus.records import State
from pincite_indexer.backends.milvus.rows import CODE, NAME, WORD, spelled, symbols, unpacked
from pincite_indexer.backends.milvus.schemas import CHUNKS, VARCHAR_BYTES, WHOLES, collection_of
from pincite_indexer.backends.milvus.server import Row, Server
from pincite_indexer.backends.scoring import exact_scores, query_vector
from pincite_indexer.catalog.documents import Documents
from pincite_indexer.terms import identifiers, query_terms, terms
from pincite_indexer.types import File, Mark, Passage, Ranking, Scope, Unreadable

MOST_ROWS = 16_384  # that Milvus gives in one reply


def _within(state: State, scope: Scope | None) -> str:
    """What is past the last commit is still being sent."""
    return f"id <= {state.last_chunk}" + (f" and document in {scope.documents}" if scope else "")


class Keywords:
    def __init__(self, server: Server, state: State) -> None:
        self._server, self._state = server, state

    def search(self, query: str, k: int, scope: Scope | None) -> Ranking:
        return self._best(CHUNKS, self._wanted(query), k, _within(self._state, scope), "id")

    def search_both(self, query: str, k: int, scope: Scope | None) -> tuple[Ranking, Ranking]:
        wanted, where = self._wanted(query), _within(self._state, scope)
        return self._best(CHUNKS, wanted, k, where, "id"), self._best(WHOLES, wanted, k, where, "document")

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> Ranking:
        codes = [spelled(CODE, [code]) for code in identifiers(literal)]
        phrases = {spelled(WORD, terms(literal, language)) for language in self._state.languages}
        runs = [*codes, *(phrase for phrase in phrases if phrase.count(" ") > bool(codes))]
        either = " or ".join(f'terms like "%{run[:VARCHAR_BYTES]} %"' for run in runs[:32])
        return self._best(CHUNKS, "".join(runs), k, f"{_within(self._state, scope)} and ({either})", "id")

    def _wanted(self, query: str) -> str:
        words, codes = query_terms(query, self._state.languages)
        return spelled(WORD, words) + spelled(NAME, words) + spelled(CODE, codes)

    def _best(self, collection: str, wanted: str, k: int, where: str, key: str) -> Ranking:
        if not (wanted and self._state.last_chunk):
            return {}
        best: Ranking = {}
        for hit in self._server.search(collection, wanted[:VARCHAR_BYTES], k, where, ["id", "document"]):
            best.setdefault(hit["entity"][key], abs(hit["distance"]))  # BM25 is never negative, but Milvus Lite's is
        return best


class Vectors:
    """Milvus finds the nearest, and they are scored here: its versions differ in the sign and root of a distance."""

    def __init__(self, server: Server, state: State, space: EmbeddingSpace) -> None:
        self.space = space
        self._server, self._state, self._collection = server, state, collection_of(space)

    def search(self, query: EmbedResult, k: int, lane: Modality = "text", scope: Scope | None = None) -> Ranking:
        vector = query_vector(self.space, query)
        where = f"{_within(self._state, scope)} and picture == {int(lane == 'image')}"
        hits = self._server.search(self._collection, vector[0].tolist(), k, where, ["id", "vector"])
        scores = exact_scores(self.space, self._matrix([hit["entity"] for hit in hits]), vector)
        return {hits[at]["id"]: float(scores[at]) for at in np.argsort(-scores, kind="stable")}

    def vectors_of(self, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        rows = _by_id(self._server, self._collection, chunk_ids, "vector")
        return [row["id"] for row in rows], self._matrix(rows)

    def _matrix(self, rows: list[Row]) -> Matrix:
        return np.array([row["vector"] for row in rows], np.float32).reshape(-1, self.space.dimension)


class Chunks:
    def __init__(self, server: Server, state: State, documents: Documents) -> None:
        self._server, self._state, self._documents = server, state, documents

    def passages(self, ids: Sequence[int]) -> list[Passage]:
        found = [Passage(*unpacked(row["passage"])[0]) for row in _by_id(self._server, CHUNKS, ids, "passage")]
        # The chunks of a document's earlier version stay in Milvus for a moment after the new ones have come.
        documents = filter(None, map(self._documents.get, {each.document_id for each in found}))
        current = {document.id: document for document in documents}
        return [
            replace(each, path=document.path)  # An upload's path depends on where the store is now.
            for each in found
            if (document := current.get(each.document_id)) and each.chunk_id in document.chunk_ids
        ]

    def on_page(self, document_id: int, page: int) -> list[int]:
        return self._ids(f"document == {document_id:d} and page == {page:d}", MOST_ROWS)

    def containing(self, text: str, limit: int, scope: Scope | None) -> list[int]:
        return self._ids(f'{_within(self._state, scope)} and symbols like "%{symbols(text)[:VARCHAR_BYTES]}%"', limit)

    def marks(self, chunk_id: int) -> list[Mark]:
        rows = _by_id(self._server, CHUNKS, [chunk_id], "passage")
        return [mark for row in rows for mark in unpacked(row["passage"])[1]]

    def picture(self, chunk_id: int) -> bytes | None:
        """Drawn from its file, as a page is. Milvus holds no pictures."""
        from pincite_indexer.readers.thumbnail import SHORTER_SIDE, thumbnail

        for passage in self.passages([chunk_id]):
            with suppress(OSError, Unreadable):
                if passage.modality == "image":
                    return thumbnail(readers.render(File(Path(passage.path)), passage.page or 0, 2 * SHORTER_SIDE))
        return None

    def _ids(self, where: str, limit: int) -> list[int]:
        rows = self._server.query(CHUNKS, where, ["id"], limit=limit) if self._state.last_chunk else []
        return sorted(row["id"] for row in rows)


def _by_id(server: Server, collection: str, ids: Sequence[int], field: str) -> list[Row]:
    """In the order given."""
    found = {
        row["id"]: row
        for start in range(0, len(ids), 1000)
        for row in server.query(collection, f"id in {list(ids[start : start + 1000])}", ["id", field])
    }
    return [found[each] for each in ids if each in found]
