"""Streamed chat: the request that Pincite sends for an answer, and how the reply's server-sent events are read."""

from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from pincite_gateway.errors import ProviderFault
from pincite_gateway.providers import Json
from pincite_gateway.providers.failures import MAX_EVENT_BYTES, too_large
from pincite_gateway.types import Message

if TYPE_CHECKING:
    from httpx2 import EventSource

DONE = "[DONE]"  # OpenAI ends a stream with this event.
SUMMARY_HEADER = "X-Pincite-Summary-Only"  # This header asks a gateway to keep the call's text out of its trace.


def answer_request(alias: str, messages: list[Message]) -> Json:
    return {"model": alias, "messages": messages, "stream": True}


@contextmanager
def read_events(body: Iterable[bytes] | AsyncIterable[bytes]) -> Iterator[EventSource]:
    """Parse a body as server-sent events whatever its Content-Type is, as OpenAI's own client does."""
    from httpx2 import EventSource, Request, Response, SSEError

    response = Response(200, headers={"content-type": "text/event-stream"}, content=body, request=Request("POST", "/"))
    try:
        yield EventSource(response, MAX_EVENT_BYTES)
    except SSEError:
        raise too_large("chat") from None


def text_of(event: Json) -> Iterator[str]:
    """Yield the words of one event. A reply that is refused or cut off is a failure, however much of it has come."""
    choice = next(iter(event["choices"]), None)
    match choice:
        case {"delta": {"refusal": str(refusal)}} if refusal:
            raise ProviderFault("The model refused to answer.")
        case {"delta": {"content": str(text)}} if text:
            yield text
        case {"delta": {"content": list(parts)}}:  # Some providers send parts, of which some are the model's thoughts.
            texts = (part.get("text") for part in parts if isinstance(part, dict) and part.get("type") == "text")
            yield from (text for text in texts if text and isinstance(text, str))
    match choice:
        case {"finish_reason": "length"}:
            raise ProviderFault("Its reply was cut off at the limit on its length. Raise policy.max_output_tokens.")
        case {"finish_reason": "content_filter"}:
            raise ProviderFault("The provider's content filter stopped the reply.")
