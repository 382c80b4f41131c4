"""A provider speaks to one replica. To add a protocol, write a class with these methods and list it below."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, NamedTuple, Protocol

Json = dict[str, Any]
Method = Literal["embeddings", "chat"]


class Reply(NamedTuple):
    json: Any
    size: int
    raw: bytes | None = None  # just `json`, as it came, if the provider has that


class Provider(Protocol):
    """Bodies and replies have OpenAI's shapes. A provider need not check a reply: the relay does."""

    max_batch: int

    async def call(self, method: Method, body: Json, limit: int) -> Reply:
        """It stops reading, and raises, once the reply is past `limit` bytes."""

    def stream(self, body: Json) -> AsyncGenerator[Any]:
        """The chunks of a streamed chat reply."""

    async def close(self) -> None: ...


# Protocol: "module:Class". The class is called with the `Replica` and the `Aliases`, on first use.
PROVIDERS = {
    "openai": "openai:OpenAIProvider",
    "plugin": "plugin:PluginProvider",
    "local": "local:LocalProvider",
}
