"""One search as it goes. Every stage leaves its ranking here, which is where explanations come from."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from pincite_gateway.types import EmbedResult
from pincite_indexer.backends import View
from pincite_indexer.types import Passage, Ranking, Scope
from pincite_retriever.types import Hit, SearchRequest, SearchSettings, Standing

P = ParamSpec("P")
Result = TypeVar("Result")
STAGES = ["keyword", "vector", "document", "feedback", "fusion", "rerank", "named", "literal", "duplicate", "final"]


@dataclass
class Run:
    view: View
    settings: SearchSettings
    request: SearchRequest
    scope: Scope | None
    serving: str | None  # the space for text
    stages: dict[str, Ranking] = field(default_factory=dict)
    embedded: dict[str, EmbedResult] = field(default_factory=dict)  # by space
    notes: list[str] = field(default_factory=list)
    coverage: float = 1.0
    reranker_failed: bool = False
    times: dict[str, float] = field(default_factory=dict)  # milliseconds, by step
    _passages: dict[int, Passage] = field(default_factory=dict)

    @property
    def query(self) -> str:
        return self.request.query or ""

    def timed(self, step: str, work: Callable[P, Result], *arguments: P.args, **options: P.kwargs) -> Result:
        started = time.perf_counter()
        result = work(*arguments, **options)
        self.times[step] = self.times.get(step, 0) + 1000 * (time.perf_counter() - started)
        return result

    def passages(self, chunk_ids: list[int]) -> list[Passage]:
        """Each is fetched once, however many stages look at it."""
        if missing := [chunk_id for chunk_id in chunk_ids if chunk_id not in self._passages]:
            self._passages |= {passage.chunk_id: passage for passage in self.view.chunks.passages(missing)}
        return [self._passages[chunk_id] for chunk_id in chunk_ids if chunk_id in self._passages]

    def hits(self, chunk_ids: list[int]) -> list[Hit]:
        scores, explanations = self.stages["final"], self._explanations(chunk_ids)
        return [
            Hit(**vars(passage), score=scores[passage.chunk_id], explanation=explanations[passage.chunk_id])
            for passage in self.passages(chunk_ids)
        ]

    def _explanations(self, chunk_ids: list[int]) -> dict[int, dict[str, Standing]]:
        found: dict[int, dict[str, Standing]] = {chunk_id: {} for chunk_id in chunk_ids}
        for stage in sorted(self.stages, key=lambda stage: STAGES.index(stage) if stage in STAGES else 1):
            ranking = self.stages[stage]
            # Chunks that tie share the first of their places, but for in the last stage.
            keys = ranking if stage == "final" else ranking.values()
            ranks = dict(zip(reversed(keys), range(len(ranking), 0, -1), strict=True))
            for chunk_id in found.keys() & ranking.keys():
                score = ranking[chunk_id]
                found[chunk_id][stage] = Standing(ranks[chunk_id if stage == "final" else score], score)
        return found
