"""A search from end to end: rank by keywords and by vectors, fuse, and fetch the passages."""

from dataclasses import dataclass, field
from itertools import islice

from pincite_gateway.errors import InvalidRequest, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import EmbeddingSpace, EmbedRequest, EmbedResult, Modality, modality_of
from pincite_indexer.indexes import Indexes
from pincite_indexer.types import Ranking, Scope
from pincite_retriever.fusion import fuse, with_pictures
from pincite_retriever.scope import scope_of
from pincite_retriever.types import Hit, SearchRequest, SearchResult, SearchSettings

CANDIDATES = 50  # from each ranking that is fused


@dataclass
class _Search:
    """One search, as it goes."""

    request: SearchRequest
    scope: Scope | None
    embedded: dict[str, EmbedResult] = field(default_factory=dict)  # by space
    notes: list[str] = field(default_factory=list)
    coverage: float = 1.0

    @property
    def depth(self) -> int:
        return max(self.request.k, CANDIDATES)


class Retriever:
    def __init__(self, indexes: Indexes, gateway: Gateway, settings: SearchSettings) -> None:
        self.indexes, self._catalog = indexes, indexes.catalog
        self._gateway, self._settings = gateway, settings

    def search(self, request: SearchRequest) -> SearchResult:
        request.check()
        spaces = self._spaces(request)
        search = _Search(request, scope_of(self._catalog, request.path) if request.path else None)
        if search.scope and not search.scope.documents:
            return SearchResult([], None, 1.0, [f"No indexed file matches {request.path!r}."])
        ranking = self._by_picture(search, spaces) if request.image else self._by_words(search, spaces)
        passages = self._catalog.chunks.passages(list(islice(ranking, request.k)))
        hits = [Hit(**vars(passage), score=ranking[passage.chunk_id]) for passage in passages]
        return SearchResult(hits, next(iter(search.embedded), None), search.coverage, search.notes)

    def _by_words(self, search: _Search, spaces: list[EmbeddingSpace]) -> Ranking:
        request = search.request
        texts = (
            [self.indexes.keywords.search(str(request.query), search.depth, search.scope)]
            if request.mode != "vector"
            else []
        )
        if request.mode == "keyword":
            return texts[0]
        serving = request.space or self._catalog.spaces.serving_text()
        for space in spaces:
            if (
                space.id == serving
                and "text" in space.lanes
                and (ranking := self._nearest(search, space, "text"))
            ):
                texts.append(ranking)
        pictures = [self._nearest(search, space, "image") for space in spaces if "image" in space.lanes]
        if request.space and not any(
            "text" in space.lanes for space in spaces
        ):  # pictures were asked for by name
            return pictures[0]
        threshold = self._settings.picture_threshold
        if any(score >= threshold for ranking in pictures for score in ranking.values()):
            return with_pictures(fuse(texts), pictures, threshold)
        return texts[0] if texts and request.mode == "vector" else fuse(texts)

    def _by_picture(self, search: _Search, spaces: list[EmbeddingSpace]) -> Ranking:
        if not spaces:
            search.notes.append(
                "This store has no space that takes a picture as a query. It gains one with its first picture."
            )
        rankings = [
            ranking
            for space in spaces
            for lane in space.lanes
            if (ranking := self._nearest(search, space, lane))
        ]
        return rankings[0] if len(rankings) == 1 else fuse(rankings)

    def _nearest(self, search: _Search, space: EmbeddingSpace, lane: Modality) -> Ranking:
        """The nearest chunks of one modality in one space. Another space never stands in for it."""
        request, index = search.request, self.indexes.vectors(space)
        done, total = self.indexes.coverage(space, lane)
        main = lane == modality_of(request.content)
        if done < total and (main or done):
            search.notes.append(
                f"Only {done:,} of {total:,} {lane} chunks have a vector in {space.id} so far."
            )
        if main and total and not search.embedded:
            search.coverage = min(done / total, 1.0)
        if not done:
            return {}
        try:
            if space.id not in search.embedded:
                query = EmbedRequest("", space.id, request.content)
                search.embedded[space.id] = self._gateway.embed(query, self._catalog.spaces.probes(space))
        except Unavailable as error:
            if request.space or (lane == "text" and request.mode == "vector"):
                raise
            search.coverage *= not main
            search.notes.append(
                f"{'Searched by keyword only' if lane == 'text' else f'{space.id} was left out'}. {error}"
            )
            return {}
        return index.search(search.embedded[space.id], search.depth, lane, search.scope)

    def _spaces(self, request: SearchRequest) -> list[EmbeddingSpace]:
        """The one that is named, or else all that take this kind of query."""
        spaces, modality = self._catalog.spaces.all(), modality_of(request.content)
        if not request.space:
            return [space for space in spaces.values() if space.embedders_for("query", modality)]
        if request.space not in spaces:
            raise InvalidRequest(
                f"This store has no space {request.space!r}; it has {', '.join(spaces) or 'none'}. "
                f"Fill it with `pincite index PATH --space {request.space}`.",
                code="space_not_found",
                param="space",
            )
        spaces[request.space].embedder("query", modality)
        return [spaces[request.space]]
