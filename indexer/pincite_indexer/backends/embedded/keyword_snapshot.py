"""Searches the keyword index as it was at one moment."""

from collections.abc import Collection, Sequence
from operator import itemgetter
from typing import NamedTuple, cast

from tantivy import DocAddress, Query, Searcher

from pincite_indexer.backends.embedded.keyword_entries import SCHEMA, any_of, literal_query
from pincite_indexer.catalog.database import Watermark
from pincite_indexer.keywords import Field, Keyword, Level
from pincite_indexer.types import Ranking, Scope


class Snapshot(NamedTuple):
    searchers: dict[Level, Searcher]
    languages: tuple[str, ...]
    watermark: Watermark

    def search_chunks(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> Ranking:
        hits = self._search("chunks", any_of(keywords), k, scope)
        return dict(zip(self._numbers("chunks", "chunk", hits), map(itemgetter(0), hits), strict=True))

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> list[int]:
        return self._numbers(
            "chunks", "chunk", self._search("chunks", literal_query(literal, self.languages), k, scope)
        )

    def search_pages(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> dict[range, float]:
        hits = self._search("pages", any_of(keywords), k, scope)
        pages = map(range, self._numbers("pages", "chunk", hits), self._numbers("pages", "end", hits), strict=True)
        return dict(zip(pages, map(itemgetter(0), hits), strict=True))

    def known_terms(self, field: Field, terms: Collection[str], scope: Scope | None) -> set[str]:
        frequency = self.searchers["pages"].doc_freq
        known = {term for term in terms if frequency(field, term)}
        return {term for term in known if self._has(Keyword(field, term), scope)} if scope else known

    def terms_starting(self, prefix: str, limit: int, scope: Scope | None) -> list[str]:
        counted = self.searchers["pages"].terms_with_prefix("text", prefix, _filter(scope) if scope else None, limit)
        return [term for term, count in counted if count]

    def _has(self, keyword: Keyword, scope: Scope) -> bool:
        return bool(self._search("pages", any_of([keyword]), 1, scope))

    def _search(self, level: Level, query: Query, k: int, scope: Scope | None) -> list[tuple[float, DocAddress]]:
        return (
            self.searchers[level].search(query.and_must_match(_filter(scope)) if scope else query, k, count=False).hits
        )

    def _numbers(self, level: Level, field: str, hits: list[tuple[float, DocAddress]]) -> list[int]:
        return cast("list[int]", self.searchers[level].fast_field_values(field, list(map(itemgetter(1), hits))))


def _filter(scope: Scope) -> Query:
    if "keywords" not in scope.cache:
        scope.cache["keywords"] = Query.const_score_query(Query.term_set_query(SCHEMA, "document", scope.documents), 0)
    return cast("Query", scope.cache["keywords"])
