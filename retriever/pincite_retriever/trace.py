"""The record of one search. The stages only write to it, and it never affects a ranking."""

import time
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import neg

from pincite_gateway.types import EmbedResult
from pincite_indexer.types import Ranking
from pincite_retriever.fusion import best_first
from pincite_retriever.types import Standing


@dataclass
class Trace:
    stages: dict[str, Ranking] = field(default_factory=dict)  # What each stage scored, in the order that they ran.
    milliseconds: dict[str, float] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # These tell the user what made the search less than complete.
    is_degraded: bool = False  # Whether a stage could not run as it was asked to, so that a measure would be unfair.
    orders: dict[str, Iterable[int]] = field(default_factory=dict)  # The order of all chunks after each later stage.
    steered_to: set[int] = field(
        default_factory=set
    )  # If the query names documents, only these were searched at first.
    query_vector: EmbedResult | None = None

    def record(self, stage: str, ranking: Ranking) -> Ranking:
        """Note a stage's scores, best first, and hand them on."""
        if ranking:  # A stage runs once for each document that the query names.
            self.stages[stage] = best_first(ranking | self.stages[stage]) if stage in self.stages else ranking
        return ranking

    def note(self, text: str, *, degraded: bool = False) -> None:
        self.notes.append(text)
        self.is_degraded |= degraded

    @contextmanager
    def timing(self, step: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.milliseconds[step] = self.milliseconds.get(step, 0) + 1000 * (time.perf_counter() - started)

    def explain(self, chunk_ids: list[int]) -> dict[int, dict[str, Standing]]:
        """Each chunk's rank and score at every stage that scored it. Chunks with equal scores share a rank."""
        explanations: dict[int, dict[str, Standing]] = {chunk_id: {} for chunk_id in chunk_ids}
        for stage, ranking in self.stages.items():
            scores = list(ranking.values())
            for chunk_id in explanations.keys() & ranking.keys():
                score = ranking[chunk_id]
                explanations[chunk_id][stage] = Standing(bisect_left(scores, -score, key=neg) + 1, score)
        return explanations
