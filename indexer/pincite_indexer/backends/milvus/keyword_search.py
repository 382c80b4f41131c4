"""Keyword search in Milvus, over the terms that rows.py encodes."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

from pincite_indexer.backends.milvus.records import State
from pincite_indexer.backends.milvus.rows import encode_terms, symbols
from pincite_indexer.backends.milvus.schemas import CHUNKS, PAGES, VARCHAR_BYTES
from pincite_indexer.backends.milvus.server import Server
from pincite_indexer.keywords import Field, Keyword
from pincite_indexer.terms import identifiers, terms
from pincite_indexer.types import Ranking, Scope

REPEATS = 10  # A keyword with a weight of 1 is repeated this often.
LOOKED_AT = 8  # So many pages' terms are fetched at once to see which terms exist.


class MilvusKeywords:
    def __init__(self, server: Server, state: State, page_from: Callable[[int], range]) -> None:
        self._server, self._state, self._page_from = server, state, page_from

    @property
    def languages(self) -> tuple[str, ...]:
        return tuple(self._state.languages)

    def search_chunks(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> Ranking:
        return self._search_keywords(CHUNKS, keywords, k, scope)

    def search_pages(self, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> dict[range, float]:
        return {
            self._page_from(first): score for first, score in self._search_keywords(PAGES, keywords, k, scope).items()
        }

    def known_terms(self, field: Field, terms: Collection[str], scope: Scope | None) -> set[str]:
        """Milvus does not list its terms. So search for them all, see which the hits have, and repeat for the rest."""
        unseen = {encode_terms(field, [term]).strip(): term for term in terms}
        known = set()
        while hits := self._search_terms(PAGES, " ".join(unseen), LOOKED_AT, self._state.within(scope), "terms"):
            if not (seen := unseen.keys() & {term for hit in hits for term in hit["entity"]["terms"].split()}):
                break
            known |= {unseen.pop(term) for term in seen}
        return known

    def terms_starting(self, prefix: str, limit: int, scope: Scope | None) -> list[str]:
        """A term with letters outside ASCII is stored as a hash, so it cannot be found by its start."""
        if not (prefix.isascii() and prefix.isalnum() and self._state.last_chunk):
            return []
        start = encode_terms("text", [prefix])
        rows = self._server.query(
            CHUNKS, f'{self._state.within(scope)} and terms like "%{start}%"', ["terms"], limit=5 * limit
        )
        counts = Counter(prefix + end for row in rows for end in re.findall(rf"{start}(\w*)", row["terms"]))
        return [term for term, _ in counts.most_common(limit)]

    def search_literal(self, literal: str, k: int, scope: Scope | None) -> list[int]:
        if not terms(literal):
            where = f'{self._state.within(scope)} and symbols like "%{symbols(literal)[:VARCHAR_BYTES]}%"'
            rows = self._server.query(CHUNKS, where, ["id"], limit=k) if self._state.last_chunk else []
            return sorted(row["id"] for row in rows)
        codes = [encode_terms("code", [code]) for code in identifiers(literal)]
        phrases = {encode_terms("text", terms(literal, language)) for language in self._state.languages}
        runs = [*codes, *(phrase for phrase in phrases if phrase.count(" ") > bool(codes and phrase.strip().isalpha()))]
        either = " or ".join(f'terms like "%{run[:VARCHAR_BYTES]} %"' for run in runs[:32])
        return [
            hit["id"]
            for hit in self._search_terms(CHUNKS, "".join(runs), k, f"{self._state.within(scope)} and ({either})")
        ]

    def _search_keywords(self, collection: str, keywords: Sequence[Keyword], k: int, scope: Scope | None) -> Ranking:
        """A query for Milvus is a text and has no weights, so each term is repeated by its weight."""
        wanted = "".join(
            encode_terms(field, [term]) * max(round(REPEATS * weight), 1) for field, term, weight in keywords
        )
        hits = self._search_terms(collection, wanted, k, self._state.within(scope))
        return {hit["id"]: abs(hit["distance"]) / REPEATS for hit in hits}  # Milvus Lite gives BM25 a minus sign.

    def _search_terms(self, collection: str, wanted: str, k: int, where: str, *fields: str) -> list[Any]:
        if not (wanted and self._state.last_chunk):
            return []
        return self._server.search(collection, wanted[:VARCHAR_BYTES], k, where, ["id", *fields])
