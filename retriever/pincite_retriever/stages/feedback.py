"""Pseudo-relevance feedback (Rocchio): move the query's vector toward the best passages, then score again.

The best passages probably answer the query, and they say it in the documents' own words.
"""

from heapq import nlargest
from itertools import islice

from pincite_indexer.types import Ranking
from pincite_retriever.context import Context
from pincite_retriever.fusion import best_first, by_score, stretched
from pincite_retriever.stages.hybrid import model_weight
from pincite_retriever.stages.vector import QueryVectors

PASSAGES = 3
WEIGHT = 1.6  # How far the query moves. Its own vector has a weight of 1.
HALF_AT_WORDS = 30  # A long query says enough itself, so one of this many words moves only half as far.


def pseudo_relevance_feedback(
    context: Context, query: QueryVectors, lexical: Ranking, vector: Ranking, depth: int
) -> Ranking:
    """The semantic score, from 0 to 1, of each chunk that either search found."""
    embedded = query.for_text
    if not (embedded and vector and embedded.space.metric == "cosine"):  # In other metrics, length has a meaning.
        return stretched(vector)
    import numpy as np

    relevance = by_score([(1, lexical), (model_weight(context, query, lexical), stretched(vector))])
    best = nlargest(PASSAGES, relevance, key=relevance.__getitem__)
    chunk_ids, vectors = context.reader.vectors(embedded.space.id, [*dict.fromkeys([*best, *relevance])])
    if not chunk_ids:
        return {}
    # In a small store even the third best passage is a poor one, so each counts by its score.
    weights = np.array([relevance[chunk_id] for chunk_id in chunk_ids[:PASSAGES]], np.float32) + 1e-6
    original = np.array(embedded.vectors[0].values, np.float32)
    reach = WEIGHT / (1 + context.query.count(" ") / HALF_AT_WORDS)
    moved = original / np.sqrt(original @ original) + reach * (weights / weights.sum()) @ vectors[:PASSAGES]
    scores = context.trace.record("feedback", best_first(dict(zip(chunk_ids, (vectors @ moved).tolist(), strict=True))))
    return stretched(scores, min(islice(scores.values(), depth)))
