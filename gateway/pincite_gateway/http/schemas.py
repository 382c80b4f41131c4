"""These classes describe the OpenAI-shaped replies in the OpenAPI document."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel


@dataclass
class Embedding:
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str


@dataclass
class Embeddings:
    object: Literal["list"]
    model: str
    data: list[Embedding]
    usage: dict[str, Any] | None = None


@dataclass
class Completion:
    choices: list[Any]


@dataclass
class Model:
    id: str
    object: Literal["model"]
    created: int
    owned_by: str


@dataclass
class Models:
    object: Literal["list"]
    data: list[Model]


@dataclass
class ErrorDetails:
    message: str
    type: str
    code: str
    param: str | None
    trace_id: str


@dataclass
class Error:
    error: ErrorDetails


ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "The request was refused: 400, 401, 403, 404, 409, 413, 415, 422 or 429."},
    "5XX": {"model": Error, "description": "A provider failed (502), or a model is unavailable (503)."},
}


def request_body(body: type[BaseModel]) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": body.model_json_schema()}}}}
