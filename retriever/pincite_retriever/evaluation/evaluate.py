"""Scores search on a labelled set. Each recipe is a set of search options, and runs as a user's search would."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from pincite_gateway.errors import Unavailable
from pincite_indexer.progress import Progress
from pincite_retriever.evaluation.metrics import CUTOFF, MEASURES, Estimate, estimate, measure
from pincite_retriever.evaluation.sets import LabelledSet
from pincite_retriever.search import Retriever
from pincite_retriever.trace import Trace
from pincite_retriever.types import MAX_HITS, SearchRequest

RECIPES: dict[str, dict[str, Any]] = {
    "hybrid": {},
    "keyword": {"mode": "keyword"},
    "vector": {"mode": "vector"},
    "rerank": {"rerank": True},
}


@dataclass(frozen=True)
class Scores:
    recipe: str
    measures: dict[str, Estimate]
    ndcg_gain: Estimate | None  # This is the mean gain in nDCG over the first recipe, paired by question.
    median_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Evaluation:
    kind: str
    questions: int
    generated: bool  # If true, a program drew the questions from the documents, and no person labelled them.
    recipes: list[Scores]


def evaluate(
    retriever: Retriever,
    labelled: LabelledSet,
    recipes: Sequence[str],
    progress: Progress,
    *,
    space: str | None,
    within_file: bool,
) -> Evaluation:
    scores, baseline = [], list[float]()
    for recipe in recipes:
        advance, rows, times = progress(f"Searching with {recipe}", len(labelled.questions)), [], []
        for question in labelled.questions:
            path = question.file if within_file and not labelled.generated else None
            request = SearchRequest(query=question.text, k=3 * CUTOFF, path=path, space=space, **RECIPES[recipe])
            started, trace = time.perf_counter(), Trace()
            result = retriever.search(request, trace)
            times.append(1000 * (time.perf_counter() - started))
            if result.coverage < 1 or trace.is_degraded:
                raise Unavailable(f"A search could not run in full, so scores would mislead. {' '.join(result.notes)}")
            items = list(dict.fromkeys(map(labelled.item, result.hits)))
            # The hits are on too few pages to fill the cutoff.
            if len(items) < CUTOFF and len(result.hits) == request.k:
                items = list(dict.fromkeys(map(labelled.item, retriever.search(replace(request, k=MAX_HITS)).hits)))
            rows.append(measure(items, question.relevant))
            advance(1)
        ndcgs = [row[MEASURES[0]] for row in rows]
        gain = estimate([ours - theirs for ours, theirs in zip(ndcgs, baseline, strict=True)]) if baseline else None
        baseline = baseline or ndcgs
        measures = {name: estimate([row[name] for row in rows]) for name in MEASURES}
        scores.append(Scores(recipe, measures, gain, median(times), sorted(times)[int(0.95 * len(times))]))
    return Evaluation(labelled.kind, len(labelled.questions), labelled.generated, scores)
