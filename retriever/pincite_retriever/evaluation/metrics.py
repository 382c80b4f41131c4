"""Computes the ranking measures as trec_eval defines them, and a confidence interval for each mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

CUTOFF = 10
MEASURES = ("ndcg@10", "recall@10", "mrr@10", "hit@5")
RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float  # `low` and `high` bound a 95% bootstrap confidence interval.
    high: float


def measure(ranked: Sequence[str], relevant: dict[str, int]) -> dict[str, float]:
    grades = [relevant.get(item, 0) for item in ranked[:CUTOFF]]
    first = next((rank for rank, grade in enumerate(grades, 1) if grade), math.inf)
    ndcg = _dcg(grades) / _dcg(sorted(relevant.values(), reverse=True)[:CUTOFF])
    recall = sum(map(bool, grades)) / len(relevant)
    return dict(zip(MEASURES, (ndcg, recall, 1 / first, float(first <= 5)), strict=True))


def _dcg(grades: list[int]) -> float:
    return sum(grade / math.log2(rank + 1) for rank, grade in enumerate(grades, 1))


def estimate(values: Sequence[float]) -> Estimate:
    generator = np.random.default_rng(0)
    sample = np.array(values)
    means = [sample[generator.integers(len(sample), size=len(sample))].mean() for _ in range(RESAMPLES)]
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return Estimate(float(sample.mean()), low, high)
