"""BM25 in Tantivy, over chunks and over whole documents. It is derived from the catalog, and catches up with it."""

import shutil
import threading
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, cast

import orjson
import tantivy
from tantivy import FieldType, Query

from pincite_gateway.errors import StoreError
from pincite_indexer import keyword_entries
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Reach
from pincite_indexer.keyword_entries import SCHEMA
from pincite_indexer.types import Ranking, Scope

VERSION = 1  # of keyword_entries.py and terms.py; an index of another version is rebuilt
LEVELS = ("chunks", "documents")  # two indexes, since BM25 weighs a word by the entries that it is among


class Snapshot(NamedTuple):
    """The keyword index at one moment."""

    chunks: tantivy.Searcher
    documents: tantivy.Searcher
    languages: list[str]

    def search(self, query: str, k: int, scope: Scope | None) -> Ranking:
        return _best(self.chunks, keyword_entries.words_query(query, self.languages), k, scope, "chunk")

    def search_both(self, query: str, k: int, scope: Scope | None) -> tuple[Ranking, Ranking]:
        """The best chunks, and the best whole documents by their IDs."""
        words = keyword_entries.words_query(query, self.languages)
        return _best(self.chunks, words, k, scope, "chunk"), _best(self.documents, words, k, scope, "document")

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> Ranking:
        """The chunks that may hold `literal` word for word."""
        return _best(self.chunks, keyword_entries.literal_query(literal, self.languages), k, scope, "chunk")


def _best(searcher: tantivy.Searcher, query: Query, k: int, scope: Scope | None, key: str) -> Ranking:
    if scope:
        query = query.and_must_match(
            Query.const_score_query(Query.term_set_query(SCHEMA, "document", scope.documents), 0)
        )
    hits = searcher.search(query, k, count=False).hits
    ids = searcher.fast_field_values(key, [address for _, address in hits])
    return dict(zip(cast("list[int]", ids), map(itemgetter(0), hits), strict=True))


class _Opened(NamedTuple):
    indexes: list[tantivy.Index]
    reach: Reach
    languages: list[str]


class KeywordIndex:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._folder = catalog.folder / "keywords"
        self._stamp = self._folder / "reach.json"
        self._belongs_to = [catalog.database.identity, VERSION]
        self._lock = threading.Lock()
        self._snapshot: Snapshot | None = None
        self._reach = Reach()

    def __len__(self) -> int:
        return self.catch_up(wait=False).chunks.num_docs

    def catch_up(self, *, wait: bool = True) -> Snapshot:
        """Whoever finds the index behind brings it up to date, unless another process is doing just that."""
        with self._lock:
            if self._snapshot is None or self._reach != self._goal():
                opened = self._open()
                if opened is None or opened.reach != self._goal():
                    from filelock import FileLock, Timeout

                    try:
                        with FileLock(self._catalog.folder / "keywords.lock", -1 if wait or opened is None else 0):
                            opened = self._update()
                    except Timeout:
                        assert opened is not None
                chunks, documents = (index.searcher() for index in opened.indexes)
                self._snapshot, self._reach = Snapshot(chunks, documents, opened.languages), opened.reach
            return self._snapshot

    def _goal(self) -> Reach:
        return self._catalog.database.reach()._replace(embeddings=0)

    def _open(self) -> _Opened | None:
        """None if it is missing, damaged, or from another catalog."""
        try:
            stamp = orjson.loads(self._stamp.read_bytes())
            reach = Reach(*stamp["reach"])
            if stamp["belongs_to"] == self._belongs_to and not reach.is_ahead_of(self._goal()):
                indexes = [
                    keyword_entries.configured(tantivy.Index.open(str(self._folder / level))) for level in LEVELS
                ]
                return _Opened(indexes, reach, stamp["languages"])
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None

    def _create(self) -> _Opened:
        shutil.rmtree(self._folder, ignore_errors=True)
        for level in LEVELS:
            (self._folder / level).mkdir(parents=True)
        return _Opened(
            [keyword_entries.configured(tantivy.Index(SCHEMA, str(self._folder / level))) for level in LEVELS],
            Reach(),
            [],
        )

    def _update(self) -> _Opened:
        try:
            old, new = self._open() or self._create(), self._goal()
            languages = sorted({*old.languages, *self._apply(old.indexes, old.reach, new)})
            draft = self._stamp.with_suffix(".draft")
            draft.write_bytes(
                orjson.dumps({"belongs_to": self._belongs_to, "reach": list(new), "languages": languages})
            )
            draft.replace(self._stamp)
        except (OSError, ValueError) as error:
            raise StoreError(f"Cannot write the keyword index {self._folder}: {error}. Check the disk.") from error
        for index in old.indexes:
            index.reload()
        return _Opened(old.indexes, new, languages)

    def _apply(self, indexes: list[tantivy.Index], old: Reach, new: Reach) -> Iterable[str]:
        """Returns the languages of what it added."""
        writers = chunks, documents = [index.writer(heap_size=50_000_000, num_threads=1) for index in indexes]
        removed = self._catalog.chunks.removed_between(old.removals, new.removals)
        for writer in writers:
            # A crash between the commit and the stamp leaves entries past the stamp. They must not be added twice.
            writer.delete_documents_by_query(Query.range_query(SCHEMA, "chunk", FieldType.Integer, old.chunks + 1))
            if removed:
                writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "chunk", removed))
        languages = set()
        for document_id, rows in groupby(self._catalog.chunks.texts_between(old.chunks, new.chunks), itemgetter(1)):
            if document := self._catalog.documents.get(document_id):
                languages.add(document.language)
                whole, *parts = keyword_entries.entries(document, {chunk_id: text for chunk_id, _, text in rows})
                documents.add_document(whole)
                for part in parts:
                    chunks.add_document(part)
        for writer in writers:
            writer.commit()
            writer.wait_merging_threads()
        return languages
