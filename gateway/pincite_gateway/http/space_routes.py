"""The routes for embedding spaces. All but the first two are for an indexer or a retriever in another process."""

import base64
from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from pincite_gateway.embedding.query import MAX_QUERY_CHARACTERS
from pincite_gateway.gateway import Gateway
from pincite_gateway.http.replies import json_reply
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, EmbedRequest, EmbedResult, Relevance

MAX_DOCUMENTS = 256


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


class RerankBody(Body):
    query: str = Field(min_length=1, max_length=MAX_QUERY_CHARACTERS)
    passages: list[Annotated[str, Field(max_length=10_000)]] = Field(max_length=MAX_DOCUMENTS)


@dataclass(frozen=True)
class Capabilities:
    spaces: list[EmbeddingSpace]


@dataclass(frozen=True)
class Documents:
    space: EmbeddingSpace
    embedder: EmbedderConfig
    vectors: str  # base64 of little-endian float32, row by row


@dataclass(frozen=True)
class RulerReply:
    window: int
    prefix: str
    tokenizer: str | None


@dataclass(frozen=True)
class ProbesReply:
    probes: dict[str, str]


def routes(gateway: Gateway) -> APIRouter:
    router = APIRouter(tags=["spaces"])

    @router.post("/v1/embed", response_model=EmbedResult)
    def embed(body: EmbedBody) -> Response:
        """A query's vector, with the space it belongs to and the embedder that made it."""
        content = body.input.text if isinstance(body.input, TextInput) else body.input.data
        return json_reply(gateway.embed(EmbedRequest(body.request_id, body.space_id, content), body.probes))

    @router.get("/v1/capabilities", response_model=Capabilities)
    def capabilities() -> Response:
        """The embedding spaces on offer."""
        return json_reply(Capabilities(gateway.capabilities()))

    @router.post("/v1/spaces/describe", response_model=EmbeddingSpace)
    def describe_space(body: SpaceBody) -> Response:
        """One space's descriptor, or why it is not on offer."""
        return json_reply(gateway.space(body.space_id))

    @router.post("/v1/spaces/documents", response_model=Documents)
    def embed_documents(body: DocumentsBody) -> Response:
        """Vectors for a batch of chunks: all texts, or all images."""
        texts = [each.text for each in body.inputs if isinstance(each, TextInput)]
        images = [each.data for each in body.inputs if isinstance(each, ImageInput)]
        result = gateway.embed_documents(body.space_id, texts or images, body.probes)
        return json_reply(Documents(result.space, result.embedder, _base64(result.matrix.astype("<f4").tobytes())))

    @router.post("/v1/spaces/ruler", response_model=RulerReply)
    def ruler(body: SpaceBody) -> Response:
        """What a chunker needs to count tokens as the space's document embedder does."""
        ruler = gateway.ruler(body.space_id)
        return json_reply(
            RulerReply(ruler.window, ruler.prefix, ruler.tokenizer.read_text("utf-8") if ruler.tokenizer else None)
        )

    @router.post("/v1/spaces/probe", response_model=ProbesReply)
    def probe(body: ProbedBody) -> Response:
        """The probe vectors of the space's remote embedders. Those that are given are checked."""
        return json_reply(
            ProbesReply({key: _base64(value) for key, value in gateway.probe(body.space_id, body.probes).items()})
        )

    @router.post("/v1/rerank", response_model=Relevance)
    def rerank(body: RerankBody) -> Response:
        """How well each passage answers the query, by the local cross-encoder."""
        return json_reply(gateway.rerank(body.query, body.passages))

    return router


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
