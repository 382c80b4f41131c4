"""Merges rankings whose scores are on different scales. Nothing here does any I/O."""

from collections.abc import Callable, Iterable
from operator import itemgetter

from pincite_indexer.types import Ranking

Weighted = Iterable[tuple[float, Ranking]]

RANK_OFFSET = 60  # This is the usual constant of reciprocal rank fusion.


def best_first(scores: Ranking) -> Ranking:
    """The same scores, sorted from the highest to the lowest."""
    return dict(sorted(scores.items(), key=itemgetter(1), reverse=True))


def stretched(ranking: Ranking, floor: float | None = None) -> Ranking:
    """Min-max normalisation: the best score becomes 1, and `floor` becomes 0. By default, that is the worst score."""
    best = max(ranking.values(), default=0)
    floor = min(ranking.values(), default=0) if floor is None else floor
    if best <= floor:
        return dict.fromkeys(ranking, 1.0)
    span = best - floor
    return {key: (score - floor) / span if score > floor else 0.0 for key, score in ranking.items()}


def by_score(weighted: Weighted) -> Ranking:
    """The weighted mean of each chunk's normalised scores, from (weight, ranking) pairs. The result is not sorted.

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


def best_of(weighted: Weighted) -> Ranking:
    """Each chunk's highest weighted score in any of the rankings, best first."""
    merged: Ranking = {}
    for weight, ranking in weighted:
        merged |= {key: weight * score for key, score in ranking.items() if weight * score >= merged.get(key, 0)}
    return best_first(merged)


def by_rank(weighted: Weighted) -> Ranking:
    """Reciprocal rank fusion. It needs no common scale, but a ranking of poor matches counts as much as a good one."""
    return by_score(
        (weight, {key: RANK_OFFSET / (RANK_OFFSET + place) for place, key in enumerate(best_first(ranking))})
        for weight, ranking in weighted
    )


# The setting `[search] fusion` names one of these rules. Each takes scores from 0 to 1, and gives such scores.
RULES: dict[str, Callable[[Weighted], Ranking]] = {
    "score": by_score,
    "rank": by_rank,
}
