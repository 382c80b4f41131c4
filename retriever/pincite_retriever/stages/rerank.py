"""Reranking: a cross-encoder reads the query beside each of the best passages, and its opinion is added to theirs."""

from pincite_gateway.errors import InvalidRequest, Unavailable
from pincite_indexer.types import Passage, Ranking, with_context
from pincite_retriever.context import Context
from pincite_retriever.fusion import best_first, stretched
from pincite_retriever.types import Candidate, in_order

DEPTH = 20
WEIGHT = 0.3  # It is added to a score of 0 to 1. A reranker that decides alone is worse than none on some data.
RANGE = 6  # The best logit earns the whole weight, and one that is this much lower earns nothing.


def rerank(context: Context, candidates: list[Candidate]) -> list[Candidate]:
    passages = [passage for passage in context.passages(each.chunk_id for each in candidates[:DEPTH]) if passage.text]
    try:
        with context.trace.timing("reranking"):
            logits = context.trace.record("rerank", _logits(context, passages)) if passages else {}
    except (Unavailable, InvalidRequest) as error:
        context.trace.note(f"Not reranked. {error}", degraded=isinstance(error, Unavailable))
        return candidates
    if not logits:
        return candidates
    scores = {each.chunk_id: each.score for each in candidates}
    scores = scores if context.request.mode == "hybrid" else stretched(scores)
    best = max(logits.values())
    bonus = {chunk_id: WEIGHT * max(1 - (best - logit) / RANGE, 0) for chunk_id, logit in logits.items()}
    # The reranker learned from prose and underrates tables, so it cannot put one further than halfway down.
    bonus |= {each.chunk_id: max(bonus[each.chunk_id], WEIGHT / 2) for each in passages if each.kind == "table"}
    return in_order(
        each._replace(score=scores[each.chunk_id] + bonus.get(each.chunk_id, 0), rerank_score=logits.get(each.chunk_id))
        for each in candidates
    )


def _logits(context: Context, passages: list[Passage]) -> Ranking:
    # A call with no passages costs nothing, and says which languages the reranker knows.
    known = context.gateway.rerank(context.query, []).languages if passages[0].language != "en" else ()
    if known and passages[0].language not in known:
        context.trace.note("Not reranked. The reranker does not know the language of these documents.")
        return {}
    relevance = context.gateway.rerank(
        context.topic, [with_context(each.context, each.text or "") for each in passages]
    )
    return best_first({each.chunk_id: logit for each, logit in zip(passages, relevance.scores, strict=True)})
