"""A search from end to end: rank by keywords and by vectors, fuse, and fetch the passages."""

from itertools import islice

from pincite_gateway.errors import InvalidRequest, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import EmbeddingSpace, EmbedRequest
from pincite_indexer.catalog import Catalog
from pincite_indexer.indexes import Indexes
from pincite_indexer.types import Ranking
from pincite_retriever.fusion import fuse
from pincite_retriever.scope import scope_of
from pincite_retriever.types import Hit, SearchRequest, SearchResult

CANDIDATES = 50  # from each side of a hybrid search


def search(indexes: Indexes, gateway: Gateway, request: SearchRequest) -> SearchResult:
    request.check()
    catalog = indexes.catalog
    space = _space(catalog, request.space)
    scope = scope_of(catalog, request.path) if request.path else None
    if scope and not scope.documents:
        return SearchResult([], None, 1.0, [f"No indexed file matches {request.path!r}."])
    depth = max(request.k, CANDIDATES) if request.mode == "hybrid" else request.k
    rankings: list[Ranking] = []
    notes: list[str] = []
    coverage, searched = 1.0, None

    if request.mode != "vector":
        rankings.append(indexes.keywords.search(request.query, depth, scope))
    if request.mode != "keyword" and space and (total := len(indexes.keywords)):
        vectors = indexes.vectors(space)
        coverage = min(len(vectors) / total, 1.0)
        try:
            if coverage:
                embedded = gateway.embed(
                    EmbedRequest("", space.id, request.query), catalog.spaces.probes(space)
                )
                rankings.append(vectors.search(embedded, depth, scope))
                searched = space.id
            if coverage < 1:
                notes.append(f"Only {len(vectors):,} of {total:,} chunks have a vector in {space.id} so far.")
        except Unavailable as error:
            if request.mode == "vector":
                raise
            coverage = 0.0
            notes.append(f"Searched by keyword only. {error}")

    ranking = rankings[0] if rankings and request.mode != "hybrid" else fuse(rankings)
    passages = catalog.chunks.passages(list(islice(ranking, request.k)))
    hits = [Hit(**vars(passage), score=ranking[passage.chunk_id]) for passage in passages]
    return SearchResult(hits, searched, coverage, notes)


def _space(catalog: Catalog, named: str | None) -> EmbeddingSpace | None:
    spaces = catalog.spaces.all()
    if named and named not in spaces:
        raise InvalidRequest(
            f"This store has no space {named!r}; it has {', '.join(spaces) or 'none'}. "
            f"Fill it with `pincite index PATH --space {named}`.",
            code="space_not_found",
            param="space",
        )
    return spaces.get(named or catalog.spaces.serving_text() or "")
