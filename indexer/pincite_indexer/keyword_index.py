"""BM25 over the chunks, in Tantivy. It is derived from the catalog, and catches up with it when behind."""

import shutil
import threading

import orjson
import tantivy
from tantivy import FieldType, Occur, Query

from pincite_gateway.errors import StoreError
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Reach
from pincite_indexer.terms import ANALYZER, normalize, terms
from pincite_indexer.types import Ranking, Scope

VERSION = 1  # of the schema and of terms.py; an index of another version is rebuilt
_SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("chunk", indexed=True, fast=True)
    .add_integer_field("document", indexed=True)
    .add_text_field("text", tokenizer_name="pincite")
    .build()
)


class KeywordIndex:
    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._folder = catalog.folder / "keywords"
        self._stamp = self._folder / "reach.json"
        self._belongs_to = [catalog.database.identity, VERSION]
        self._lock = threading.Lock()
        self._searcher: tantivy.Searcher | None = None
        self._reach = Reach()

    def __len__(self) -> int:
        return self.catch_up(wait=False).num_docs

    def search(self, query: str, k: int, scope: Scope | None = None) -> Ranking:
        searcher = self.catch_up(wait=False)
        # Built from terms and never parsed, so no character in a query is syntax.
        words = [
            (Occur.Should, Query.term_query(_SCHEMA, "text", term, "freq"))
            for term in dict.fromkeys(terms(query))
        ]
        wanted = Query.boolean_query(words)
        if scope:
            inside = Query.const_score_query(Query.term_set_query(_SCHEMA, "document", scope.documents), 0)
            wanted = wanted.and_must_match(inside)
        hits = searcher.search(wanted, k, count=False).hits
        ids = searcher.fast_field_values("chunk", [address for _, address in hits])
        return {int(chunk_id or 0): score for chunk_id, (score, _) in zip(ids, hits, strict=True)}

    def catch_up(self, *, wait: bool = True) -> tantivy.Searcher:
        """Whoever finds the index behind brings it up to date, unless another process is doing just that."""
        with self._lock:
            goal = self._catalog.database.reach()._replace(embeddings=0)
            if self._searcher is None or self._reach != goal:
                index, self._reach = self._open()
                if index is None or self._reach != goal:
                    from filelock import FileLock, Timeout

                    try:
                        with FileLock(
                            self._catalog.folder / "keywords.lock", -1 if wait or index is None else 0
                        ):
                            index, self._reach = self._update()
                    except Timeout:
                        assert index is not None
                self._searcher = index.searcher()
            return self._searcher

    def _open(self) -> tuple[tantivy.Index | None, Reach]:
        """No index if it is missing, damaged, or from another catalog."""
        try:
            stamp = orjson.loads(self._stamp.read_bytes())
            reach = Reach(*stamp["reach"])
            if stamp["belongs_to"] == self._belongs_to and not reach.is_ahead_of(
                self._catalog.database.reach()
            ):
                return _configured(tantivy.Index.open(str(self._folder))), reach
        except (OSError, ValueError, KeyError, TypeError):
            pass
        return None, Reach()

    def _update(self) -> tuple[tantivy.Index, Reach]:
        index, old = self._open()
        new = self._catalog.database.reach()._replace(embeddings=0)
        try:
            if index is None:
                shutil.rmtree(self._folder, ignore_errors=True)
                self._folder.mkdir()
                index = _configured(tantivy.Index(_SCHEMA, str(self._folder)))
            self._apply(index, old, new)
            draft = self._stamp.with_suffix(".draft")
            draft.write_bytes(orjson.dumps({"belongs_to": self._belongs_to, "reach": list(new)}))
            draft.replace(self._stamp)
        except (OSError, ValueError) as error:
            raise StoreError(
                f"Cannot write the keyword index {self._folder}: {error}. Check the disk."
            ) from error
        index.reload()
        return index, new

    def _apply(self, index: tantivy.Index, old: Reach, new: Reach) -> None:
        writer = index.writer(heap_size=50_000_000, num_threads=1)
        # A crash between the commit and the stamp leaves chunks past the stamp. They must not be added twice.
        writer.delete_documents_by_query(
            Query.range_query(_SCHEMA, "chunk", FieldType.Integer, old.chunks + 1)
        )
        if removed := self._catalog.chunks.removed_between(old.removals, new.removals):
            writer.delete_documents_by_query(Query.term_set_query(_SCHEMA, "chunk", removed))
        for chunk_id, document_id, text in self._catalog.chunks.texts_between(old.chunks, new.chunks):
            entry = tantivy.Document()
            entry.add_integer("chunk", chunk_id)
            entry.add_integer("document", document_id)
            entry.add_text("text", normalize(text))
            writer.add_document(entry)
        writer.commit()
        writer.wait_merging_threads()


def _configured(index: tantivy.Index) -> tantivy.Index:
    index.register_tokenizer("pincite", ANALYZER)
    index.config_reader("manual")
    return index
