"""Reads a store from Milvus. The records are copied into memory, and the chunks and vectors stay on the server."""

import base64
from bisect import bisect_right
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix, Modality
from pincite_indexer import readers
from pincite_indexer.backends.in_memory import described, find_among
from pincite_indexer.backends.milvus import format_1, records
from pincite_indexer.backends.milvus.keyword_search import MilvusKeywords
from pincite_indexer.backends.milvus.records import STORE, Record, State
from pincite_indexer.backends.milvus.schemas import CHUNKS, RECORDS, collection_of
from pincite_indexer.backends.milvus.server import Row, Server
from pincite_indexer.backends.scoring import exact_scores, query_vector
from pincite_indexer.backends.summary import ChunkMap, Summary
from pincite_indexer.catalog.locations import Locations
from pincite_indexer.short_names import reversed_path
from pincite_indexer.types import (
    ChunkDetails,
    Description,
    Document,
    File,
    PageStatus,
    Passage,
    Ranking,
    Scope,
    Unreadable,
)


class MilvusReader:
    def __init__(self, server: Server, build: str, locations: Locations) -> None:
        self._server, self._locations = server, locations
        self.state = State("", build)
        self.is_behind = False
        self._store: Record = {"spaces": [], "text_space": None, "probes": {}}
        self._documents: dict[int, Document] = {}
        self._pages: dict[int, dict[int, PageStatus]] = {}
        self._page_starts: dict[int, list[int]] = {}
        self._chunks, self._unread_pages = ChunkMap([]), 0
        self._reversed_paths: list[str] = []

    def follow(self, state: State) -> None:
        """Fetch the records that have changed. Other threads are searching, so each dict is replaced, not edited."""
        if state.version > self.state.version:
            changed = f"version > {self.state.version} and version <= {state.version}"
            fetched = records.from_rows(self._server.scan(RECORDS, changed, ["document", "version", "data"]))
            self._store = fetched.pop(STORE, self._store)
            documents = {key: each for key, each in self._documents.items() if key not in fetched}
            pages = {key: self._pages[key] for key in documents}
            starts = {key: self._page_starts[key] for key in documents}
            for key, record in fetched.items():
                if fields := record.get("document"):
                    documents[key] = Document(**fields | {"path": self._locations.actual(fields["path"])})
                    pages[key] = {int(number): PageStatus(**page) for number, page in record["pages"].items()}
                    starts[key] = record.get("page_starts", [])
            self._reversed_paths = sorted(map(self._reversed_path, documents.values()))
            self._documents, self._pages, self._page_starts = documents, pages, starts
            chunked = [each for each in documents.values() if each.first_chunk]
            self._chunks = ChunkMap((each.chunk_ids.start, each.texts, each.images, each.id) for each in chunked)
            self._unread_pages = sum(page.state == "unread" for each in pages.values() for page in each.values())
        if state.version >= self.state.version:  # Otherwise a quicker thread has brought a newer state already.
            self.state = state

    def summary(self) -> Summary:
        state, store, chunks = self.state, self._store, self._chunks
        spaces = {fields["id"]: EmbeddingSpace.from_json(fields) for fields in store["spaces"]}
        vectors = {
            (space.id, lane): min(state.vectors.get(collection_of(space), {}).get(lane, 0), chunks.counts[lane])
            for space in spaces.values()
            for lane in space.lanes
        }
        probes = {key: bytes.fromhex(value) for key, value in store["probes"].items()}
        unread = self._unread_pages
        return Summary(spaces, store["text_space"], probes, chunks, vectors, unread, state.version, self.is_behind)

    def documents(self, ids: Sequence[int] | None = None) -> list[Document]:
        known = self._documents
        if ids is None:
            return sorted(known.values(), key=attrgetter("path"))
        return [known[document_id] for document_id in ids if document_id in known]

    def descriptions(self, ids: Sequence[int]) -> dict[int, Description]:
        return {
            each.id: described(each, self._reversed_path(each), self._reversed_paths) for each in self.documents(ids)
        }

    def find_documents(self, text: str, offset: int, limit: int) -> tuple[list[Document], int]:
        return find_among(self._documents.values(), text, offset, limit)

    def pages(self, document_id: int) -> dict[int, PageStatus]:
        return self._pages.get(document_id, {})

    def passages(self, chunk_ids: Sequence[int]) -> list[Passage]:
        return [
            replace(passage, path=document.path)  # An upload's path depends on where the store is now.
            for passage in (Passage(**chunk["passage"]) for chunk in self._chunks_with(chunk_ids))
            # The chunks of a document's earlier version stay in Milvus for a moment after the new ones have come.
            if (document := self._documents.get(passage.document_id)) and passage.chunk_id in document.chunk_ids
        ]

    def details(self, chunk_id: int) -> ChunkDetails:
        """Milvus holds only the pictures of figures. The thumbnail of any other image chunk is drawn from its file."""
        from pincite_indexer.readers.thumbnail import SHORTER_SIDE, thumbnail

        chunks = self._chunks_with([chunk_id])
        if chunks and "picture" in chunks[0]:
            return ChunkDetails([], base64.b64decode(chunks[0]["picture"]))
        marks = [(start, end, tuple(box)) for chunk in chunks for start, end, box in chunk["marks"]]
        for passage in self.passages([chunk_id]) if not marks else []:
            with suppress(OSError, Unreadable):
                if passage.modality == "image":
                    image = readers.render(File(Path(passage.path)), passage.page or 0, 2 * SHORTER_SIDE)
                    return ChunkDetails([], thumbnail(image))
        return ChunkDetails(marks, None)

    def keywords(self) -> MilvusKeywords:
        return MilvusKeywords(self._server, self.state, self._page_from)

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> list[int]:
        return self.keywords().search_literal(literal, k, scope)

    def search_vectors(self, query: EmbedResult, k: int, scope: Scope | None, lane: Modality = "text") -> Ranking:
        """Milvus finds the nearest vectors, but they are scored here, since its versions disagree on distances."""
        space = self.summary().space(query.space.id)
        vector, where = query_vector(space, query), f"{self.state.within(scope)} and picture == {int(lane == 'image')}"
        hits = self._server.search(collection_of(space), vector[0].tolist(), k, where, ["id", "vector"])
        scores = exact_scores(space, _matrix(space, [hit["entity"] for hit in hits]), vector)
        return {hits[at]["id"]: float(scores[at]) for at in np.argsort(-scores, kind="stable")}

    def vectors(self, space_id: str, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        space = self.summary().space(space_id)
        rows = self._server.get(collection_of(space), chunk_ids, "vector")
        return [row["id"] for row in rows], _matrix(space, rows)

    def _reversed_path(self, document: Document) -> str:
        return reversed_path(self._locations.stored(document.path))

    def _chunks_with(self, chunk_ids: Sequence[int]) -> list[dict[str, Any]]:
        texts = [row["passage"] for row in self._server.get(CHUNKS, chunk_ids, "passage")]
        return [orjson.loads(text) if text[0] == "{" else format_1.passage(text) for text in texts]

    def _page_from(self, first: int) -> range:
        """The chunks of the page that starts with this one, or none if its document has just been replaced."""
        for document in self.documents([self._chunks.owner(first)]):
            starts = [*self._page_starts.get(document.id, ()), document.chunk_ids.stop]
            return range(first, starts[bisect_right(starts, first)])
        return range(0)


def _matrix(space: EmbeddingSpace, rows: list[Row]) -> Matrix:
    return np.array([row["vector"] for row in rows], np.float32).reshape(-1, space.dimension)
