"""Pictures. Each lane of each space has its own range of scores, so each is ranked alone before any are merged."""

from pincite_gateway.types import EmbedResult
from pincite_indexer.types import Ranking
from pincite_retriever.context import Context
from pincite_retriever.fusion import best_first, by_score, stretched
from pincite_retriever.stages.vector import QueryVectors, vector_search
from pincite_retriever.types import Candidate, Retrieved

# docs/benchmarks.md says how these were measured. CLIP's are estimates.
SIGLIP_COSINES, CLIP_COSINES = (0.05, 0.11), (0.26, 0.32)
TEXT_COSINES = 0.35, 0.55  # The best passage has less if it is off the topic, and more if it is surely on it.
ENTRY = 0.2  # Beside passages that are surely on the topic, a picture at the threshold gets this score.
LEAD = 0.5  # A picture that fits as well as its caption would gets this much more.
QUESTION = 0.3  # A question seldom describes a picture, so doubt about its passages counts only this much.


def picture_search(context: Context, query: QueryVectors, depth: int) -> list[Candidate]:
    """A search by vectors alone, for a query that is a picture or that asks for pictures."""
    rankings = [ranking for pair in query.by_lane if (ranking := vector_search(context, *pair, depth))]
    if len(rankings) > 1:
        rankings = [context.trace.record("fusion", best_first(by_score((1, stretched(each)) for each in rankings)))]
    return [Candidate(chunk_id, score) for ranking in rankings for chunk_id, score in ranking.items()]


def with_pictures(context: Context, query: QueryVectors, found: Retrieved, depth: int) -> Ranking:
    """Add the pictures that match the query's words well to a ranking of passages.

    Some picture is always the nearest, however little it has to do with the query, so a threshold decides. Some passage
    is always the best too, so the pictures go ahead of the passages by as much as even that one is far from the query.
    """
    keyword, vector, texts = found
    if all(lane == "text" for _, lane in query.by_lane):
        return texts
    # A scrap of text, such as a label in a photo, is near many queries. So a passage counts only if it has their words.
    cosines = [cosine for key, cosine in vector.items() if key in keyword or context.request.mode == "vector"]
    doubt = 1 - _between(max(cosines, default=0), *TEXT_COSINES) if _has_cosines(query) else 0.5
    doubt *= QUESTION if "?" in context.query and texts else 1
    pictures = dict[int, float]()
    for embedded, lane in query.by_lane:
        threshold, sure = _cosines(context, embedded)
        for chunk_id, cosine in vector_search(context, embedded, lane, depth).items() if lane == "image" else ():
            if cosine >= threshold:
                score = ENTRY + (1 - ENTRY) * doubt + LEAD * (cosine - threshold) / (sure - threshold)
                pictures[chunk_id] = max(pictures.get(chunk_id, 0), score)
    if not pictures:
        return texts
    on_scale = texts if context.request.mode == "hybrid" else stretched(texts)
    return context.trace.record("pictures", best_first(on_scale | pictures))


def _cosines(context: Context, embedded: EmbedResult) -> tuple[float, float]:
    """The cosine below which a picture is left out, and the one that a fitting caption usually has."""
    threshold, sure = SIGLIP_COSINES if embedded.embedder.preprocessing.get("family") == "siglip" else CLIP_COSINES
    chosen = context.settings.picture_threshold
    return (threshold, sure) if chosen is None else (chosen, chosen + sure - threshold)


def _has_cosines(query: QueryVectors) -> bool:
    return query.for_text is None or query.for_text.space.metric == "cosine"


def _between(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)
