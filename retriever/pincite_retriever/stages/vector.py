"""Vector search. The query is embedded in each space that can serve it, and the nearest chunks are found there."""

from dataclasses import dataclass

from pincite_gateway.errors import InputRefused, InvalidRequest, Unavailable
from pincite_gateway.types import EmbeddingSpace, EmbedRequest, EmbedResult, Modality, modality_of
from pincite_indexer.types import Ranking
from pincite_retriever.context import Context

MAX_DESCRIPTION_WORDS = 50  # A longer query is a paragraph, and is more than a picture model can read at once.


@dataclass(frozen=True)
class QueryVectors:
    by_lane: list[tuple[EmbedResult, Modality]]  # The query's vector for each lane of each space to be searched.
    coverage: float  # The share of the chunks of the query's own modality that a vector search can reach.
    is_for_pictures: bool  # Whether the query is a picture, or names a space that holds only pictures.

    @property
    def for_text(self) -> EmbedResult | None:
        return next((embedded for embedded, lane in self.by_lane if lane == "text"), None)

    @property
    def space_id(self) -> str | None:
        return self.by_lane[0][0].space.id if self.by_lane else None


def embed_query(context: Context) -> QueryVectors:
    request, summary = context.request, context.summary
    modality, lanes = modality_of(request.content), _lanes(context)
    embedded: dict[str, EmbedResult | None] = {}
    by_lane, shares = [], []
    is_served = any(summary.vectors[space.id, lane] for space, lane in lanes if lane == modality)
    for space, lane in lanes:
        done, total = summary.vectors[space.id, lane], summary.chunks.counts[lane]
        # A space that has never had a vector is worth a note only if no other can serve the query.
        if done < total and (done or (lane == modality and not is_served)):
            context.trace.note(f"Only {done:,} of {total:,} {lane} chunks have a vector in {space.id} so far.")
        if done and space.id not in embedded:
            embedded[space.id] = _embed(context, space, lane)
        if result := embedded[space.id] if done else None:
            by_lane.append((result, lane))
        if total and lane == modality:
            shares.append(min(done / total, 1.0) if result else 0.0)
    names_picture_space = bool(request.space and lanes) and all(lane == "image" for _, lane in lanes)
    query = QueryVectors(by_lane, max(shares, default=1.0), modality == "image" or names_picture_space)
    context.trace.query_vector = query.for_text
    return query


def vector_search(context: Context, embedded: EmbedResult | None, lane: Modality, depth: int) -> Ranking:
    if embedded is None:
        return {}
    stage = "vector" if lane == "text" and context.query else f"{embedded.space.id} {lane}"
    with context.trace.timing("vectors"):
        return context.trace.record(stage, context.reader.search_vectors(embedded, depth, context.scope, lane))


def _lanes(context: Context) -> list[tuple[EmbeddingSpace, Modality]]:
    """Where to search. Words search the text of one space only, and the pictures of every space that takes words."""
    request, spaces = context.request, context.summary.spaces
    modality, text_space = modality_of(request.content), request.space or context.summary.text_space
    if request.space:
        if request.space not in spaces:
            raise InvalidRequest(
                f"This store has no space {request.space!r}; it has {', '.join(spaces) or 'none'}. "
                f"Fill it with `pincite spaces add {request.space}`.",
                code="space_not_found",
                param="space",
            )
        spaces = {request.space: spaces[request.space]}
        spaces[request.space].embedder("query", modality)  # This raises if the space cannot take such a query.
    able = [space for space in spaces.values() if space.embedders_for("query", modality) and request.mode != "keyword"]
    if modality == "image" and not able:
        context.trace.note("This store has no space that takes a picture as a query. Index a picture to give it one.")
    lanes = [(space, lane) for space in able for lane in space.lanes]
    if modality == "text":
        lanes = [
            (space, lane)
            for space, lane in lanes
            if (_may_describe(context, space) if lane == "image" else space.id == text_space)
        ]
    return sorted(lanes, key=lambda pair: pair[1] != modality)


def _may_describe(context: Context, space: EmbeddingSpace) -> bool:
    """A picture model takes ten times as long as all the rest of a search, so it runs only if it can find anything."""
    request, scope = context.request, context.scope
    is_short = len(context.query.split()) <= MAX_DESCRIPTION_WORDS
    return request.pictures and (space.id == request.space or (is_short and (not scope or scope.has_pictures)))


def _embed(context: Context, space: EmbeddingSpace, lane: Modality) -> EmbedResult | None:
    """If the model cannot be had, the search goes on without it, unless the user asked for just that model."""
    request, known = context.request, context.summary.probes
    probes = {each.fingerprint: known[each.fingerprint] for each in space.embedders if each.fingerprint in known}
    # A picture may show what no document spells, so its model is given the words as they were typed.
    content = context.topic if request.query and lane == "text" else request.content
    try:
        with context.trace.timing("embedding"):
            return context.gateway.embed(EmbedRequest("", space.id, content), probes)
    except (Unavailable, InputRefused) as error:
        if request.space or (lane == "text" and request.mode == "vector"):
            raise
        context.trace.note(f"{'Searched by keyword only' if lane == 'text' else f'{space.id} was left out'}. {error}")
        return None
