"""Streamed chat: the request that Pincite sends for an answer, and how the reply's server-sent events are read."""

from collections.abc import AsyncIterable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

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
def read_events(body: Iterable[bytes] | AsyncIterable[bytes]) -> Iterator["EventSource"]:
    """Parse a body as server-sent events whatever its Content-Type is, as OpenAI's own client does."""
    from httpx2 import EventSource, Request, Response, SSEError

    response = Response(200, headers={"content-type": "text/event-stream"}, content=body, request=Request("POST", "/"))
    try:
        yield EventSource(response, MAX_EVENT_BYTES)
    except SSEError:
        raise too_large("chat") from None


def text_of(event: Json) -> Iterator[str]:
    match event["choices"]:
        case [{"delta": {"content": str(text)}}, *_] if text:
            yield text
