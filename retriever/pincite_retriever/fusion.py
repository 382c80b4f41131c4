"""Merges rankings whose scores are on different scales."""

from collections.abc import Sequence

from pincite_indexer.types import Ranking


def fuse(rankings: Sequence[Ranking]) -> Ranking:
    """Stretch each ranking's scores over 0 to 1, then average them.

    Unlike fusion by rank, this keeps the gaps: a passage that is far ahead in one list stays ahead.
    """
    fused: Ranking = {}
    for ranking in filter(None, rankings):
        best, worst = max(ranking.values()), min(ranking.values())
        for chunk_id, score in ranking.items():
            share = (score - worst) / (best - worst) if best > worst else 1.0
            fused[chunk_id] = fused.get(chunk_id, 0.0) + share / len(rankings)
    return dict(sorted(fused.items(), key=lambda item: -item[1]))
