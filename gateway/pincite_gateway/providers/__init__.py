"""A provider speaks to one replica. To add a protocol, write a class with these methods and list it below."""

from collections.abc import AsyncGenerator
from typing import Any, Literal, NamedTuple, Protocol

Json = dict[str, Any]
Method = Literal["embeddings", "chat"]


class Reply(NamedTuple):
    json: Any
    size: int
    raw: bytes | None = None  # These are the bytes that `json` was parsed from, if the provider has them.


class Provider(Protocol):
    """Bodies and replies have OpenAI's shapes. A provider need not check a reply: the relay does."""

    max_batch: int

    async def call(self, method: Method, body: Json, limit: int) -> Reply:
        """Send `body` and return the reply. Raise `ProviderFault` as soon as the reply passes `limit` bytes."""

    def stream(self, body: Json) -> AsyncGenerator[Any]:
        """Yield the events of a streamed chat reply."""

    async def close(self) -> None: ...


def inputs_of(body: Json) -> list[Any]:
    """Return an embeddings request's inputs as a list. OpenAI also allows one bare text, or one list of token IDs."""
    given = body["input"]
    return [given] if isinstance(given, str) or isinstance(given[0], int) else given


# Each protocol maps to "module:Class". The class is built from a `Replica` and the `Aliases` on first use.
PROVIDERS = {
    "openai": "openai:OpenAIProvider",
    "plugin": "plugin:PluginProvider",
    "local": "local:LocalProvider",
}
