"""Who a request is from. The guard sets it, and whatever reads documents, traces or conversations obeys it."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Client:
    name: str = ""  # This is the name of its key in the settings. The server's own key has none.
    read_only: bool = False
    binding: dict[str, Any] = field(default_factory=dict)  # It sees only the documents that pass this metadata filter.


# Outside a request, as on the command line, the caller is the store's owner.
current_client = ContextVar("current_client", default=Client())  # noqa: B039 - A client is never changed.
