"""Reads a store from Milvus. The records are copied into memory, and the chunks and vectors stay on the server."""

import base64
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from pincite_gateway.types import EmbeddingSpace, EmbedResult, Matrix, Modality
from pincite_indexer import readers
from pincite_indexer.backends.milvus import format_1, records
from pincite_indexer.backends.milvus.records import STORE, Record, State
from pincite_indexer.backends.milvus.rows import encode_terms, symbols
from pincite_indexer.backends.milvus.schemas import CHUNKS, PAGES, RECORDS, VARCHAR_BYTES, collection_of
from pincite_indexer.backends.milvus.server import Row, Server
from pincite_indexer.backends.scoring import exact_scores, query_vector
from pincite_indexer.backends.summary import ChunkMap, Summary
from pincite_indexer.catalog.locations import Locations
from pincite_indexer.keywords import Field, Keyword
from pincite_indexer.short_names import reversed_path, short_name
from pincite_indexer.terms import identifiers, terms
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

REPEATS = 10  # A keyword with a weight of 1 is repeated this often.
LOOKED_AT = 8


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
        found, in_order = {}, self._reversed_paths
        for document in self.documents(ids):
            at = bisect_left(in_order, own := self._reversed_path(document))
            neighbours = [each for each in in_order[max(at - 1, 0) : at + 2] if each != own]
            found[document.id] = Description(short_name(own, *neighbours), document.metadata)
        return found

    def find_documents(self, text: str, offset: int, limit: int) -> tuple[list[Document], int]:
        found = [document for document in self._documents.values() if text.lower() in document.path.lower()]
        return sorted(found, key=lambda each: (each.error is None, -each.id))[offset : offset + limit], len(found)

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
        marks = [mark for chunk in chunks for mark in chunk["marks"]]
        for passage in self.passages([chunk_id]) if not marks else []:
            with suppress(OSError, Unreadable):
                if passage.modality == "image":
                    image = readers.render(File(Path(passage.path)), passage.page or 0, 2 * SHORTER_SIDE)
                    return ChunkDetails([], thumbnail(image))
        return ChunkDetails(marks, None)

    def languages(self) -> tuple[str, ...]:
        return tuple(self.state.languages)

    def search_keywords(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> Ranking:
        return self._search_keywords(CHUNKS, keywords, k, scope)

    def search_pages(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> dict[range, float]:
        found = {}
        for first, score in self._search_keywords(PAGES, keywords, k, scope).items():
            for document in self.documents([self._chunks.owner(first)]):
                starts = [*self._page_starts.get(document.id, ()), document.chunk_ids.stop]
                found[range(first, starts[min(bisect_right(starts, first), len(starts) - 1)])] = score
        return found

    def known_terms(self, field: Field, terms: Collection[str], scope: Scope | None) -> set[str]:
        """Milvus does not list its terms. So search for them all, see which the hits have, and repeat for the rest."""
        unseen = {encode_terms(field, [term]).strip(): term for term in terms}
        known = set()
        while hits := self._search_terms(PAGES, " ".join(unseen), LOOKED_AT, self._within(scope), "terms"):
            if not (seen := unseen.keys() & {term for hit in hits for term in hit["entity"]["terms"].split()}):
                break
            known |= {unseen.pop(term) for term in seen}
        return known

    def terms_starting(self, prefix: str, limit: int, scope: Scope | None) -> list[str]:
        """A term with letters outside ASCII is stored as a hash, so it cannot be found by its start."""
        if not (prefix.isascii() and prefix.isalnum() and self.state.last_chunk):
            return []
        start = encode_terms("text", [prefix])
        rows = self._server.query(
            CHUNKS, f'{self._within(scope)} and terms like "%{start}%"', ["terms"], limit=5 * limit
        )
        counts = Counter(prefix + end for row in rows for end in re.findall(rf"{start}(\w*)", row["terms"]))
        return [term for term, _ in counts.most_common(limit)]

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> list[int]:
        if not terms(literal):
            where = f'{self._within(scope)} and symbols like "%{symbols(literal)[:VARCHAR_BYTES]}%"'
            rows = self._server.query(CHUNKS, where, ["id"], limit=k) if self.state.last_chunk else []
            return sorted(row["id"] for row in rows)
        codes = [encode_terms("code", [code]) for code in identifiers(literal)]
        phrases = {encode_terms("text", terms(literal, language)) for language in self.state.languages}
        runs = [*codes, *(phrase for phrase in phrases if phrase.count(" ") > bool(codes and phrase.strip().isalpha()))]
        either = " or ".join(f'terms like "%{run[:VARCHAR_BYTES]} %"' for run in runs[:32])
        return [
            hit["id"] for hit in self._search_terms(CHUNKS, "".join(runs), k, f"{self._within(scope)} and ({either})")
        ]

    def search_vectors(self, query: EmbedResult, k: int, scope: Scope | None, lane: Modality = "text") -> Ranking:
        """Milvus finds the nearest vectors, but they are scored here, since its versions disagree on distances."""
        space = self.summary().space(query.space.id)
        vector, where = query_vector(space, query), f"{self._within(scope)} and picture == {int(lane == 'image')}"
        hits = self._server.search(collection_of(space), vector[0].tolist(), k, where, ["id", "vector"])
        scores = exact_scores(space, _matrix(space, [hit["entity"] for hit in hits]), vector)
        return {hits[at]["id"]: float(scores[at]) for at in np.argsort(-scores, kind="stable")}

    def vectors(self, space: EmbeddingSpace, chunk_ids: list[int]) -> tuple[list[int], Matrix]:
        rows = self._server.get(collection_of(space), chunk_ids, "vector")
        return [row["id"] for row in rows], _matrix(space, rows)

    def _reversed_path(self, document: Document) -> str:
        return reversed_path(self._locations.stored(document.path))

    def _chunks_with(self, chunk_ids: Sequence[int]) -> list[dict[str, Any]]:
        texts = [row["passage"] for row in self._server.get(CHUNKS, chunk_ids, "passage")]
        return [orjson.loads(text) if text[0] == "{" else format_1.passage(text) for text in texts]

    def _within(self, scope: Scope | None) -> str:
        """A filter for the scope. It also hides the chunks past the last commit, which are still being sent."""
        return f"id <= {self.state.last_chunk}" + (f" and document in {scope.documents}" if scope else "")

    def _search_keywords(self, collection: str, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> Ranking:
        """A query for Milvus is a text and has no weights, so each term is repeated by its weight."""
        wanted = "".join(
            encode_terms(field, [term]) * max(round(REPEATS * weight), 1) for field, term, weight in keywords
        )
        hits = self._search_terms(collection, wanted, k, self._within(scope))
        return {hit["id"]: abs(hit["distance"]) / REPEATS for hit in hits}  # Milvus Lite gives BM25 a minus sign.

    def _search_terms(self, collection: str, wanted: str, k: int, where: str, *fields: str) -> list[Any]:
        if not (wanted and self.state.last_chunk):
            return []
        return self._server.search(collection, wanted[:VARCHAR_BYTES], k, where, ["id", *fields])


def _matrix(space: EmbeddingSpace, rows: list[Row]) -> Matrix:
    return np.array([row["vector"] for row in rows], np.float32).reshape(-1, space.dimension)
