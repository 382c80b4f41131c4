"""`QueryEmbedder` is the one stage behind `pincite.embed()`, `POST /v1/embed` and every vector search."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from pincite_gateway.embedding.spaces import Spaces
from pincite_gateway.errors import InvalidRequest
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, EmbedRequest, EmbedResult, Probes, Vector, modality_of

if TYPE_CHECKING:
    from pincite_gateway.embedding.encoder import Encoder

MAX_QUERY_CHARACTERS = 100_000


class QueryEmbedder:
    def __init__(self, spaces: Spaces, encoder: Callable[[EmbeddingSpace, EmbedderConfig], Encoder]) -> None:
        self._spaces, self._encoder = spaces, encoder

    def embed(self, request: EmbedRequest, probes: Probes) -> EmbedResult:
        check_query(request.input, "input")
        space = self._spaces[request.space_id]
        embedder = space.embedder("query", modality_of(request.input))
        [values] = self._encoder(space, embedder).encode("query", [request.input], probes)
        return EmbedResult(request.request_id, space, embedder, (Vector(embedder.id, values.tolist()),))


def check_query(query: object, param: str) -> None:
    if not isinstance(query, str | bytes):
        raise InvalidRequest(f"`{param}` must be a text, or the bytes of an image.", param=param)
    if not query.strip():
        raise InvalidRequest("The query is empty. Give some words to look for.", param=param)
    if isinstance(query, bytes):
        return
    if len(query) > MAX_QUERY_CHARACTERS:
        message = f"The query has {len(query):,} characters, and the limit is {MAX_QUERY_CHARACTERS:,}. Shorten it."
        raise InvalidRequest(message, param=param)
    try:
        query.encode()
    except UnicodeEncodeError:
        raise InvalidRequest("The query is not valid Unicode. Send it as UTF-8.", param=param) from None
