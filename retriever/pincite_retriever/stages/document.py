"""Blends each chunk's keyword score with that of its whole document, which may have the words that the chunk lacks."""

from pincite_indexer.types import Ranking
from pincite_retriever.context import Context
from pincite_retriever.fusion import best_first, by_score, stretched

LEAST_SHARE, MOST_SHARE = 0.2, 0.8  # The document's share of the blend. docs/benchmarks.md says how these were chosen.


def with_document_scores(context: Context, keyword: Ranking, vector: Ranking, depth: int) -> Ranking:
    """The lexical score, from 0 to 1, of each chunk that either search found."""
    if not keyword:
        return {}
    with context.trace.timing("keywords"):
        documents = _normalized(context.reader.search_keywords(context.query, depth, context.scope, "documents"), depth)
    owners = {chunk_id: context.summary.chunks.owner(chunk_id) for chunk_id in keyword | vector}
    scores = {chunk_id: documents.get(owner, 0.0) for chunk_id, owner in owners.items()}
    context.trace.record("document", best_first(scores))
    # An abstract's score says much about each of its two chunks, and a manual's says little about one of hundreds.
    # So the more chunks come from the same few documents, the less the documents count.
    share = max(LEAST_SHARE, MOST_SHARE * len(set(owners.values())) / len(owners))
    return by_score([(1 - share, _normalized(keyword, depth)), (share, scores)])


def _normalized(bm25: Ranking, depth: int) -> Ranking:
    """A ranking that is shorter than `depth` holds every match, so the scale starts at the 0 of all the rest."""
    return stretched(bm25, 0 if len(bm25) < depth else None)
