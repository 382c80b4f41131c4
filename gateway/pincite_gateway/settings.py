"""The gateway's part of the settings file."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, model_validator

from pincite_gateway.types import Metric, Modality, Normalization, Role

Precision = Literal["int8", "float32"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Policy(Section):
    max_body_bytes: PositiveInt = 256 * 1024
    max_image_body_bytes: PositiveInt = 32 * 2**20


class Replica(Section):
    """One place where an alias's model runs."""

    protocol: Literal["local"]
    model: str = Field(min_length=1)
    revision: str | None = None
    precision: Precision = "int8"


class EmbedderSettings(Section):
    id: str
    alias: str
    roles: tuple[Role, ...] = Field(default=("query", "document"), min_length=1)
    modalities: tuple[Modality, ...] = Field(default=("text",), min_length=1)
    revision: str | None = None
    query_prefix: str | None = None
    document_prefix: str | None = None
    max_tokens: int | None = Field(default=None, ge=32)


class SpaceSettings(Section):
    version: PositiveInt = 1
    dimension: PositiveInt
    metric: Metric = "cosine"
    normalization: Normalization = "l2"
    embedders: tuple[EmbedderSettings, ...] = Field(min_length=1)

    @model_validator(mode="after")
    def _distinct_ids(self) -> Self:
        if len({embedder.id for embedder in self.embedders}) < len(self.embedders):
            raise ValueError("two embedders have the same id")
        return self


class GatewaySettings(Section):
    policy: Policy = Field(default_factory=Policy)
    models: dict[str, list[Replica]] = {}
    spaces: dict[str, SpaceSettings] = {}
