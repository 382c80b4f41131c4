"""Pictures. Each lane of each space has its own range of scores, so each is ranked alone before any are merged."""

from pincite_indexer.types import Ranking
from pincite_retriever.context import Context
from pincite_retriever.fusion import best_first, by_score, stretched
from pincite_retriever.stages.vector import QueryVectors, vector_search
from pincite_retriever.types import Candidate


def picture_search(context: Context, query: QueryVectors, depth: int) -> list[Candidate]:
    """A search by vectors alone, for a query that is a picture or that asks for pictures."""
    rankings = [ranking for pair in query.by_lane if (ranking := vector_search(context, *pair, depth))]
    if len(rankings) > 1:
        rankings = [context.trace.record("fusion", best_first(by_score((1, stretched(each)) for each in rankings)))]
    return [Candidate(chunk_id, score) for ranking in rankings for chunk_id, score in ranking.items()]


def with_pictures(context: Context, query: QueryVectors, texts: Ranking, depth: int) -> Ranking:
    """Add the pictures that match the query's words well to a ranking of passages.

    Some picture is always the nearest, however little it has to do with the query, so a threshold decides. A picture
    at the threshold enters halfway up the scale of 0 to 1, and one that is a quarter above it enters at the top.
    """
    threshold, pictures = context.settings.picture_threshold, dict[int, float]()
    for embedded, lane in query.by_lane:
        for chunk_id, score in vector_search(context, embedded, lane, depth).items() if lane == "image" else ():
            if score >= threshold:
                margin = (score - threshold) / (abs(threshold) or 1)
                pictures[chunk_id] = max(pictures.get(chunk_id, 0), 0.5 + 2 * margin)
    if not pictures:
        return texts
    on_scale = texts if context.request.mode == "hybrid" else stretched(texts)
    return context.trace.record("fusion", best_first(on_scale | pictures))
