"""The routes for embedding spaces."""

from dataclasses import dataclass
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Base64Bytes, BaseModel, ConfigDict, Field

from pincite_gateway.gateway import Gateway
from pincite_gateway.http.replies import json_reply
from pincite_gateway.types import EmbeddingSpace, EmbedRequest, EmbedResult


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TextInput(Body):
    type: Literal["text"]
    text: str


class ImageInput(Body):
    type: Literal["image"]
    data: Base64Bytes


Input = Annotated[TextInput | ImageInput, Field(discriminator="type")]


class EmbedBody(Body):
    request_id: str = Field(max_length=1000)
    space_id: str
    input: Input


@dataclass(frozen=True)
class Capabilities:
    spaces: list[EmbeddingSpace]


def content(item: Input) -> str | bytes:
    return item.text if isinstance(item, TextInput) else item.data


def routes(gateway: Gateway) -> APIRouter:
    router = APIRouter(tags=["spaces"])

    @router.post("/v1/embed", response_model=EmbedResult)
    def embed(body: EmbedBody) -> Response:
        """A query's vector, with the space it belongs to and the embedder that made it."""
        return json_reply(gateway.embed(EmbedRequest(body.request_id, body.space_id, content(body.input))))

    @router.get("/v1/capabilities", response_model=Capabilities)
    def capabilities() -> Response:
        """The embedding spaces on offer."""
        return json_reply(Capabilities(gateway.capabilities()))

    return router
