"""A search from end to end: rank by keywords and by vectors, fuse, refine, and fetch the passages."""

from itertools import islice
from typing import Any

from pincite_gateway.errors import InputRefused, InvalidRequest, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import EmbeddingSpace, EmbedRequest, Modality, modality_of
from pincite_indexer.backends import Indexes, View
from pincite_indexer.progress import counted
from pincite_indexer.types import Ranking
from pincite_retriever.beside import Beside
from pincite_retriever.filters import scope_of
from pincite_retriever.fusion import best_first, by_score, followed_by, stretched, with_pictures
from pincite_retriever.hybrid import hybrid, word_evidence
from pincite_retriever.run import Run
from pincite_retriever.stages.duplicate import duplicates_last
from pincite_retriever.stages.literal import literals_first
from pincite_retriever.stages.named import named_first
from pincite_retriever.stages.rerank import reranked
from pincite_retriever.types import MAX_HITS, SearchRequest, SearchResult, SearchSettings

CANDIDATES = 40  # from each ranking that is fused


class Retriever:
    def __init__(self, indexes: Indexes, gateway: Gateway, settings: SearchSettings) -> None:
        self.indexes, self.gateway = indexes, gateway
        self._settings = settings

    def search(self, request: SearchRequest) -> SearchResult:
        return self.result(self.run(request))

    def run(self, request: SearchRequest) -> Run:
        request.check()
        view = self.indexes.view()
        # Read once, so that a search which a switch overtakes is still all in one space.
        serving, spaces = request.space or view.spaces.serving_text(), _spaces(view, request)
        run = Run(view, self._settings, request, scope_of(view, request), serving)
        if view.is_behind():
            run.notes.append("The latest changes have not reached the index yet. `pincite index` sends them.")
        if run.scope and not run.scope.documents:
            run.notes.append("No indexed file matches the filter.")
            run.stages["final"] = {}
            return run
        if unread := view.documents.count_unread():
            run.notes.append(f"OCR has yet to read {counted(unread, 'page')}.")
        rank = self._by_picture if request.image else self._by_words
        ranking = rank(run, spaces, CANDIDATES)
        if request.rerank:
            try:
                ranking = run.timed("reranking", reranked, run, self.gateway, ranking)
            except (Unavailable, InvalidRequest) as error:
                run.reranker_failed = isinstance(error, Unavailable)
                run.notes.append(f"Not reranked. {error}")
        if request.query and request.mode != "vector":
            ranking = named_first(run, ranking)
            ranking = literals_first(run, ranking)
        if request.query and (request.mode == "hybrid" or request.rerank):
            ranking = duplicates_last(run, ranking)
        if CANDIDATES <= len(ranking) < request.offset + request.k:
            deeper = Run(view, self._settings, request, run.scope, serving, embedded=run.embedded)
            ranking = _extended(run, ranking, deeper, rank(deeper, spaces, MAX_HITS))
        if not (ranking or view.documents.count_chunks()):
            run.notes.append("The store is empty. `pincite index FOLDER` fills it.")
        run.stages["final"] = ranking
        return run

    def result(self, run: Run) -> SearchResult:
        hits = run.hits(list(islice(run.stages["final"], run.request.offset, run.request.offset + run.request.k)))
        return SearchResult(hits, next(iter(run.embedded), None), run.coverage, run.notes)

    def _by_words(self, run: Run, spaces: list[EmbeddingSpace], depth: int) -> Ranking:
        request, stages = run.request, run.stages
        if request.mode == "keyword":
            stages["keyword"] = run.view.keywords().search(run.query, depth, run.scope)
            return stages["keyword"]
        words = Beside(lambda: run.timed("keywords", word_evidence, run, depth)) if request.mode == "hybrid" else None
        space = next((space for space in spaces if space.id == run.serving and "text" in space.lanes), None)
        ranking = self._nearest(run, space, "text", depth, words) if space else {}
        pictures = [self._nearest(run, each, "image", depth) for each in spaces if "image" in each.lanes]
        if request.space and not space:  # pictures were asked for by name
            return pictures[0]
        if words:
            index = run.view.vectors(space) if space and ranking else None
            ranking = stages["fusion"] = run.timed("fusion", hybrid, run, words.result(), ranking, index, depth)
        threshold = self._settings.picture_threshold
        if any(score >= threshold for each in pictures for score in each.values()):
            ranking = stages["fusion"] = with_pictures(
                ranking if request.mode == "hybrid" else stretched(ranking), pictures, threshold
            )
        return ranking

    def _by_picture(self, run: Run, spaces: list[EmbeddingSpace], depth: int) -> Ranking:
        if not spaces:
            run.notes.append(
                "This store has no space that takes a picture as a query. It gains one with its first picture."
            )
        rankings = [
            ranking for space in spaces for lane in space.lanes if (ranking := self._nearest(run, space, lane, depth))
        ]
        if len(rankings) == 1:
            return rankings[0]
        run.stages["fusion"] = best_first(by_score((1, stretched(ranking)) for ranking in rankings))
        return run.stages["fusion"]

    def _nearest(
        self, run: Run, space: EmbeddingSpace, lane: Modality, depth: int, beside: Beside[Any] | None = None
    ) -> Ranking:
        """The nearest chunks of one modality in one space. Another space never stands in for it."""
        request = run.request
        done, total = run.view.coverage(space, lane)
        main = lane == modality_of(request.content)
        if done < total and (main or done):
            run.notes.append(f"Only {done:,} of {total:,} {lane} chunks have a vector in {space.id} so far.")
        if main and total and not run.embedded:
            run.coverage = min(done / total, 1.0)
        if not done:
            return {}
        try:
            if space.id not in run.embedded:
                probes = run.view.spaces.probes(space)
                if beside:
                    beside.start()
                run.embedded[space.id] = run.timed(
                    "embedding", self.gateway.embed, EmbedRequest("", space.id, request.content), probes
                )
        except (Unavailable, InputRefused) as error:
            if request.space or (lane == "text" and request.mode == "vector"):
                raise
            run.coverage *= not main
            run.notes.append(f"{'Searched by keyword only' if lane == 'text' else f'{space.id} was left out'}. {error}")
            return {}
        ranking = run.timed("vectors", run.view.vectors(space).search, run.embedded[space.id], depth, lane, run.scope)
        run.stages["vector" if lane == "text" and request.query else f"{space.id} {lane}"] = ranking
        return ranking


def _spaces(view: View, request: SearchRequest) -> list[EmbeddingSpace]:
    """The one that is named, or else all that take this kind of query."""
    spaces, modality = view.spaces.all(), modality_of(request.content)
    if not request.space:
        return [space for space in spaces.values() if space.embedders_for("query", modality)]
    if request.space not in spaces:
        raise InvalidRequest(
            f"This store has no space {request.space!r}; it has {', '.join(spaces) or 'none'}. "
            f"Fill it with `pincite spaces add {request.space}`.",
            code="space_not_found",
            param="space",
        )
    spaces[request.space].embedder("query", modality)
    return [spaces[request.space]]


def _extended(run: Run, ranking: Ranking, deeper: Run, tail: Ranking) -> Ranking:
    """Later pages of results come from a deeper search, and go below the first, whose order they never change."""
    for stage in run.stages.keys() & {"keyword", "vector"}:
        run.stages[stage] = deeper.stages.get(stage, {}) | run.stages[stage]
    if run.stages.keys() & {"fusion", "rerank"}:  # whose scores depend on what else was ranked
        return followed_by(ranking, tail if "fusion" in run.stages else stretched(tail))
    return ranking | {chunk_id: score for chunk_id, score in tail.items() if chunk_id not in ranking}
