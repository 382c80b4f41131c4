"""The gateway's part of the settings file. Plain dataclasses: only a user who has a file pays to check it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from pincite_gateway.types import Metric, Modality, Normalization, Role

Precision = Literal["int8", "float32"]


def checked(default: Any, **limits: float) -> Any:
    """A field with limits, named as pydantic names them: gt, ge, le, min_length."""
    return field(default=default, metadata=limits)


class Section:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012


@dataclass(frozen=True)
class Policy(Section):
    max_body_bytes: int = checked(256 * 1024, gt=0)
    max_image_body_bytes: int = checked(32 * 2**20, gt=0)


@dataclass(frozen=True)
class Replica(Section):
    """One place where an alias's model runs."""

    protocol: Literal["local"]
    model: str
    revision: str | None = None
    precision: Precision = "int8"


@dataclass(frozen=True)
class EmbedderSettings(Section):
    id: str
    alias: str
    roles: tuple[Role, ...] = checked(("query", "document"), min_length=1)
    modalities: tuple[Modality, ...] = checked(("text",), min_length=1)
    revision: str | None = None
    query_prefix: str | None = None
    document_prefix: str | None = None
    max_tokens: int | None = checked(None, ge=32)


@dataclass(frozen=True)
class SpaceSettings(Section):
    dimension: int = field(metadata={"gt": 0})
    embedders: tuple[EmbedderSettings, ...] = field(metadata={"min_length": 1})
    version: int = checked(1, gt=0)
    metric: Metric = "cosine"
    normalization: Normalization = "l2"

    def __post_init__(self) -> None:
        if len({embedder.id for embedder in self.embedders}) < len(self.embedders):
            raise ValueError("two embedders have the same id")


@dataclass(frozen=True)
class GatewaySettings(Section):
    policy: Policy = field(default_factory=Policy)
    models: dict[str, tuple[Replica, ...]] = field(default_factory=dict)
    spaces: dict[str, SpaceSettings] = field(default_factory=dict)
