"""A provider speaks to one replica. To add a protocol, write a class with these methods and list it below."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, Protocol

Json = dict[str, Any]
Method = Literal["embeddings", "chat"]


class Provider(Protocol):
    """Bodies and replies have OpenAI's shapes. A provider need not check a reply: the relay does."""

    max_batch: int

    async def call(self, method: Method, body: Json, limit: int) -> tuple[Any, int]:
        """The reply and its size in bytes. It stops reading, and raises, once that is past `limit`."""

    def stream(self, body: Json) -> AsyncGenerator[Any]:
        """The chunks of a streamed chat reply."""

    async def close(self) -> None: ...


PROVIDERS = {
    "openai": "openai:OpenAIProvider",
    "plugin": "plugin:PluginProvider",
    "local": "local:LocalProvider",
}
