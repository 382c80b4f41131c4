"""Merges rankings whose scores are on different scales. Nothing here does any I/O."""

from collections.abc import Callable, Iterable, Sequence
from operator import itemgetter

from pincite_indexer.types import Ranking

Weighted = Iterable[tuple[float, Ranking]]

RANK_OFFSET = 60  # the usual constant of reciprocal rank fusion


def best_first(scores: Ranking) -> Ranking:
    return dict(sorted(scores.items(), key=itemgetter(1), reverse=True))


def stretched(ranking: Ranking, floor: float | None = None) -> Ranking:
    """The scores spread over 0 to 1, from `floor` (or the worst) to the best."""
    best = max(ranking.values(), default=0)
    floor = min(ranking.values(), default=0) if floor is None else floor
    if best <= floor:
        return dict.fromkeys(ranking, 1.0)
    span = best - floor
    return {key: (score - floor) / span if score > floor else 0.0 for key, score in ranking.items()}


def by_score(weighted: Weighted) -> Ranking:
    """A weighted mean of stretched scores, in no order.

    Unlike fusion by rank, this keeps the gaps: a passage that is far ahead in one list stays ahead.
    """
    weighted = [(weight, ranking) for weight, ranking in weighted if ranking]
    total = sum(weight for weight, _ in weighted)
    fused: Ranking = {}
    for weight, ranking in weighted:
        share = weight / total
        for chunk_id, score in ranking.items():
            fused[chunk_id] = fused.get(chunk_id, 0.0) + share * score
    return fused


def by_rank(weighted: Weighted) -> Ranking:
    """Reciprocal rank fusion. It needs no scale, but a list that knows nothing counts as much as one that is sure."""
    return by_score(
        (weight, {key: RANK_OFFSET / (RANK_OFFSET + place) for place, key in enumerate(best_first(ranking))})
        for weight, ranking in weighted
    )


# `[search] fusion` names one. A rule takes (weight, ranking) pairs with scores from 0 to 1, and gives one such ranking.
RULES: dict[str, Callable[[Weighted], Ranking]] = {
    "score": by_score,
    "rank": by_rank,
}


def followed_by(head: Ranking, tail: Ranking) -> Ranking:
    """`head` as it is, and then the rest of `tail` below it, so that looking deeper never reorders the top."""
    lowest = min(head.values(), default=1.0)
    return head | {chunk_id: lowest - 1.001 + score for chunk_id, score in tail.items() if chunk_id not in head}


def with_pictures(texts: Ranking, pictures: Sequence[Ranking], threshold: float) -> Ranking:
    """Adds the pictures that are good matches to a ranking of texts that is on the scale of 0 to 1.

    Their scores are not stretched: some picture is always the nearest, however little it has to do with
    the query. One at the threshold enters halfway up, and one a quarter above it enters at the top.
    """
    merged = dict(texts)
    for ranking in pictures:
        for chunk_id, score in ranking.items():
            if score >= threshold:
                lead = (score - threshold) / (abs(threshold) or 1)
                merged[chunk_id] = max(merged.get(chunk_id, 0), 0.5 + 2 * min(lead, 0.25) + lead / 1000)
    return best_first(merged)
