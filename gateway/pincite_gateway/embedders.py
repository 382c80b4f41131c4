"""Embeds queries and documents into a space, with that space's own embedder and preprocessing."""

from collections.abc import Sequence
from typing import cast

from pincite_gateway.errors import InvalidRequest
from pincite_gateway.ruler import Ruler
from pincite_gateway.spaces import Spaces
from pincite_gateway.types import (
    DocumentVectors,
    EmbedderConfig,
    EmbeddingSpace,
    EmbedRequest,
    EmbedResult,
    Matrix,
    Role,
    Vector,
    modality_of,
)

MAX_QUERY_CHARACTERS = 100_000


class QueryEmbedder:
    """The stage behind `pincite.embed()`, `POST /v1/embed` and every vector search."""

    def __init__(self, spaces: Spaces) -> None:
        self._spaces = spaces

    def embed(self, request: EmbedRequest) -> EmbedResult:
        if isinstance(request.input, str):
            check_query(request.input, "input")
        elif not isinstance(request.input, bytes):
            raise InvalidRequest("`input` must be a text, or the bytes of an image.", param="input")
        space = self._spaces[request.space_id]
        embedder = space.embedder("query", modality_of(request.input))
        [values] = _encode(self._spaces, space, embedder, "query", [request.input])
        return EmbedResult(request.request_id, space, embedder, (Vector(embedder.id, values.tolist()),))


def embed_documents(
    spaces: Spaces, space_id: str, inputs: Sequence[str] | Sequence[bytes]
) -> DocumentVectors:
    space = spaces[space_id]
    embedder = space.embedder("document", modality_of(inputs[0]))
    return DocumentVectors(space, embedder, _encode(spaces, space, embedder, "document", inputs))


def check_query(text: str, param: str) -> None:
    if not text.strip():
        raise InvalidRequest("The query is empty. Give some words to look for.", param=param)
    if len(text) > MAX_QUERY_CHARACTERS:
        raise InvalidRequest(
            f"The query has {len(text):,} characters, and the limit is {MAX_QUERY_CHARACTERS:,}. Shorten it.",
            param=param,
        )
    try:
        text.encode()
    except UnicodeEncodeError:
        raise InvalidRequest("The query is not valid Unicode. Send it as UTF-8.", param=param) from None


def ruler_for(spaces: Spaces, space: EmbeddingSpace, embedder: EmbedderConfig, role: Role) -> Ruler:
    steps = embedder.preprocessing
    return Ruler(steps["max_tokens"], spaces.model(space, embedder).tokenizer_file, steps[f"{role}_prefix"])


def _encode(
    spaces: Spaces, space: EmbeddingSpace, embedder: EmbedderConfig, role: Role, inputs: Sequence[str | bytes]
) -> Matrix:
    """A text that is longer than the window is embedded in pieces, and each piece counts by its length."""
    import numpy as np

    if modality_of(inputs[0]) == "image":
        raise InvalidRequest(
            f"{embedder.model} is a text model. Take `image` out of {embedder.id}'s modalities."
        )
    ruler = ruler_for(spaces, space, embedder, role)
    room = ruler.room
    owners, pieces, weights = [], [], []
    for number, text in enumerate(cast("Sequence[str]", inputs)):
        cuts = [(start, end, max(tokens, 1)) for start, end, tokens in ruler.cut(text, room)]
        total = sum(tokens for _, _, tokens in cuts)
        for start, end, tokens in cuts:
            owners.append(number)
            pieces.append(ruler.prefix + text[start:end])
            weights.append(tokens / total)
    model = spaces.model(space, embedder)
    vectors = model.embed([model.tokenize(piece) for piece in pieces])
    if len(pieces) > len(inputs):
        weighted = vectors * np.array(weights, np.float32)[:, None]
        vectors = np.add.reduceat(weighted, np.searchsorted(owners, range(len(inputs))))
    if space.normalization == "l2":
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors
