"""The gateway's part of the settings file. It uses plain dataclasses, so pydantic loads only if there is a file."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pincite_gateway.types import Metric, Modality, Normalization, Role

Precision = Literal["int8", "float32"]


def checked(default: Any, **limits: float) -> Any:
    """Declare a field with limits, which have pydantic's names: gt, ge, le and min_length."""
    return field(default=default, metadata=limits)


class Section:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012


@dataclass(frozen=True)
class Policy(Section):
    max_body_bytes: int = checked(256 * 1024, gt=0)
    max_image_body_bytes: int = checked(48 * 2**20, gt=0)
    max_upload_bytes: int = checked(128 * 2**20, gt=0)
    max_embedding_response_bytes: int = checked(64 * 2**20, gt=0, le=2**30)
    max_concurrency: int = checked(32, gt=0)
    max_output_tokens: int = checked(4096, gt=0)
    retry_seconds: float = checked(60, ge=0)
    trace_retention_days: float = checked(30, ge=0)
    allowed_origins: tuple[str, ...] = ()  # Pages from these origins may call the API from a browser (CORS).

    def __post_init__(self) -> None:
        for origin in self.allowed_origins:
            if not re.fullmatch(r"\*|[a-z-]+://[^/\s*]+", origin):
                raise ValueError(f"the origin {origin!r} must look like https://app.example.com, with no final slash")


@dataclass(frozen=True)
class KeySettings(Section):
    key_env: str
    read_only: bool = False
    metadata: dict[str, Any] | None = field(default=None, metadata={"min_length": 1})

    def __post_init__(self) -> None:
        if not self.key_env.isidentifier():
            raise ValueError("`key_env` is the name of an environment variable, never the key itself")
        if not self.read_only and any(isinstance(each, list | dict) for each in (self.metadata or {}).values()):
            raise ValueError(
                "a key that writes gives its `metadata` to what it adds, so use one value, or set read_only"
            )


_BASE_URL = r"https?://(\[[\w:]+\]|[\w.-]+)(:\d{1,5})?(/[^\s?#]*)?(\?\S*)?"
_REQUIRED = {"openai": "base_url", "plugin": "command"}
# A built-in protocol refuses the keys of the other two. A protocol that you add may use any key.
_OWN_KEYS = {
    "openai": ("base_url", "api_key_env"),
    "plugin": ("command", "env"),
    "local": ("precision", "token_ids", "matryoshka"),
}


@dataclass(frozen=True)
class Replica(Section):
    """A replica is one place where an alias's model runs. Its prices are for a million tokens."""

    protocol: str
    model: str
    revision: str | None = None
    embedding_response_models: tuple[str, ...] = ()
    max_batch: int | None = checked(None, gt=0)
    timeout_seconds: float = checked(120, gt=0)
    input_price: float | None = checked(None, ge=0)
    output_price: float | None = checked(None, ge=0)
    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    base_url: str = ""
    api_key_env: str | None = None
    command: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    precision: Precision = "int8"
    token_ids: bool = False
    matryoshka: bool = False

    def __post_init__(self) -> None:
        if not getattr(self, required := _REQUIRED.get(self.protocol, "model")):
            raise ValueError(f"protocol {self.protocol!r} needs `{required}`")
        for protocol in _OWN_KEYS.keys() - {self.protocol} if self.protocol in _OWN_KEYS else ():
            for key in _OWN_KEYS[protocol]:
                if getattr(self, key) != getattr(Replica, key):
                    raise ValueError(f"`{key}` is for protocol {protocol!r} only")
        if self.base_url and not re.fullmatch(_BASE_URL, self.base_url):
            raise ValueError("`base_url` must look like http://127.0.0.1:11434/v1, with no password in it")
        if self.api_key_env and not self.api_key_env.isidentifier():
            raise ValueError("`api_key_env` is the name of an environment variable, never the key itself")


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
    send_dimensions: bool = False
    languages: tuple[str, ...] | None = None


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
    keys: dict[str, KeySettings] = field(default_factory=dict)
    folder: Path = Path()  # Relative paths start from this folder, which holds the settings file.
