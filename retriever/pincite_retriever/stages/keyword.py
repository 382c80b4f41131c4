"""Keyword search. BM25 scores a chunk by the query's words that it has, and a rare word counts for most."""

from pincite_indexer.types import Ranking
from pincite_retriever.context import Context


def keyword_search(context: Context, depth: int) -> Ranking:
    with context.trace.timing("keywords"):
        return context.trace.record("keyword", context.index.search_chunks(context.keywords, depth, context.scope))
