"""Blends each chunk's keyword score with that of its whole page, which may have the words that the chunk lacks."""

from pincite_indexer.types import Ranking
from pincite_retriever.context import Context
from pincite_retriever.fusion import best_first, by_score, stretched

SHARE = 0.55  # This is the page's share of the blend.


def with_page_scores(context: Context, keyword: Ranking, vector: Ranking, depth: int) -> Ranking:
    """The lexical score, from 0 to 1, of each chunk that either search found."""
    if not keyword:
        return {}
    with context.trace.timing("keywords"):
        keywords = [each for each in context.keywords if each.field in ("text", "pair", "name")]
        pages = context.index.search_pages(keywords, depth, context.scope)
    on_pages = _normalized({chunk_id: score for page, score in pages.items() for chunk_id in page}, len(pages) < depth)
    scores = context.trace.record("page", best_first({each: on_pages.get(each, 0.0) for each in keyword | vector}))
    return by_score([(1 - SHARE, _normalized(keyword, len(keyword) < depth)), (SHARE, scores)])


def _normalized(bm25: Ranking, is_complete: bool) -> Ranking:
    """If a ranking holds every match, its scale starts at the 0 of all the rest."""
    return stretched(bm25, 0 if is_complete else None)
