"""The routes for embedding spaces. All but the first two are for an indexer or a retriever in another process."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pybase64 import b64encode_as_string
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from pincite_gateway.embedding.query import MAX_QUERY_CHARACTERS
from pincite_gateway.gateway import Gateway
from pincite_gateway.http.guard import RouteRule
from pincite_gateway.http.replies import json_reply
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, EmbedRequest, EmbedResult, Extract, Relevance

MAX_DOCUMENTS = 256
_BATCH = RouteRule("max_image_body_bytes", pooled=True)
RULES = {
    "POST /v1/embed": RouteRule("max_image_body_bytes", text_body_limit="max_body_bytes", pooled=True),
    **dict.fromkeys(
        ["POST /v1/spaces/documents", "POST /v1/spaces/probe", "POST /v1/rerank", "POST /v1/extract"], _BATCH
    ),
}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TextInput(Body):
    type: Literal["text"]
    text: str = Field(min_length=1, max_length=MAX_QUERY_CHARACTERS)


class ImageInput(Body):
    type: Literal["image"]
    data: Base64Bytes


class SpaceBody(Body):
    space_id: str = Field(max_length=1000)


class ProbedBody(SpaceBody):
    probes: dict[str, Base64Bytes] = Field(default={}, description="A store's probe vectors, by fingerprint.")


class EmbedBody(ProbedBody):
    request_id: str = Field(max_length=1000)
    input: Annotated[TextInput | ImageInput, Field(discriminator="type")]


class DocumentsBody(ProbedBody):
    inputs: Annotated[list[TextInput] | list[ImageInput], Field(min_length=1, max_length=MAX_DOCUMENTS)]


class PassagesBody(Body):
    query: str = Field(min_length=1, max_length=MAX_QUERY_CHARACTERS)
    passages: list[Annotated[str, Field(max_length=10_000)]] = Field(max_length=MAX_DOCUMENTS)


@dataclass
class Capabilities:
    spaces: list[EmbeddingSpace]


@dataclass
class Documents:
    space: EmbeddingSpace
    embedder: EmbedderConfig
    vectors: str  # The matrix is sent row by row, as base64 of little-endian float32.


@dataclass
class RulerReply:
    window: int
    prefix: str
    tokenizer: str | None


@dataclass
class ProbesReply:
    probes: dict[str, str]


def routes(gateway: Gateway) -> APIRouter:
    router = APIRouter(tags=["spaces"])

    @router.post("/v1/embed", response_model=EmbedResult)
    def embed(body: EmbedBody) -> Response:
        """Embeds a query. The reply names the vector's space and embedder."""
        content = body.input.text if isinstance(body.input, TextInput) else body.input.data
        return json_reply(gateway.embed(EmbedRequest(body.request_id, body.space_id, content), body.probes))

    @router.get("/v1/capabilities", response_model=Capabilities)
    def capabilities() -> Response:
        """Lists the embedding spaces on offer."""
        return json_reply(Capabilities(gateway.capabilities()))

    @router.post("/v1/spaces/describe", response_model=EmbeddingSpace)
    def describe_space(body: SpaceBody) -> Response:
        """Describes one space, or says why it is not on offer."""
        return json_reply(gateway.space(body.space_id))

    @router.post("/v1/spaces/documents", response_model=Documents)
    def embed_documents(body: DocumentsBody) -> Response:
        """Embeds a batch of chunks, which are all texts or all images."""
        texts = [each.text for each in body.inputs if isinstance(each, TextInput)]
        images = [each.data for each in body.inputs if isinstance(each, ImageInput)]
        result = gateway.embed_documents(body.space_id, texts or images, body.probes)
        vectors = b64encode_as_string(result.matrix.astype("<f4").tobytes())
        return json_reply(Documents(result.space, result.embedder, vectors))

    @router.post("/v1/spaces/ruler", response_model=RulerReply)
    def ruler(body: SpaceBody) -> Response:
        """Gives a chunker what it needs to count tokens as the space's document embedder does."""
        ruler = gateway.ruler(body.space_id)
        tokenizer = ruler.tokenizer.read_text("utf-8") if ruler.tokenizer else None
        return json_reply(RulerReply(ruler.window, ruler.prefix, tokenizer))

    @router.post("/v1/spaces/probe", response_model=ProbesReply)
    def probe(body: ProbedBody) -> Response:
        """Embeds the probes with the space's remote embedders, and checks the probe vectors that are given."""
        probes = gateway.probe(body.space_id, body.probes)
        return json_reply(ProbesReply({key: b64encode_as_string(value) for key, value in probes.items()}))

    @router.post("/v1/rerank", response_model=Relevance)
    def rerank(body: PassagesBody) -> Response:
        """Scores how well each passage answers the query, with the local cross-encoder."""
        return json_reply(gateway.rerank(body.query, body.passages))

    @router.post("/v1/extract", response_model=list[Extract])
    def extract(body: PassagesBody) -> Response:
        """Marks the words of each passage that answer the query, with the local reader."""
        return json_reply(gateway.extract(body.query, body.passages))

    return router
