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


def with_pictures(texts: Ranking, pictures: Sequence[Ranking], threshold: float) -> Ranking:
    """Adds the pictures that are good matches to a fused ranking of texts.

    Their scores are not stretched: some picture is always the nearest, however little it has to do with
    the query. One at the threshold enters halfway up, and one a quarter above it enters at the top.
    """
    merged = dict(texts)
    for ranking in pictures:
        for chunk_id, score in ranking.items():
            if score >= threshold:
                lead = (score - threshold) / (abs(threshold) or 1)
                merged[chunk_id] = max(merged.get(chunk_id, 0), 0.5 + 2 * min(lead, 0.25) + lead / 1000)
    return dict(sorted(merged.items(), key=lambda item: -item[1]))
