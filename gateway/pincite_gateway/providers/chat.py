"""The chat call that Pincite itself makes, whichever side of the wire the gateway is on."""

from collections.abc import Iterator
from typing import Any

SUMMARY_HEADER = "X-Pincite-Summary-Only"  # asks a gateway to keep the call's text out of its trace


def answer_request(alias: str, messages: list[dict[str, str]]) -> dict[str, Any]:
    return {"model": alias, "messages": messages, "stream": True}


def text_of(event: dict[str, Any]) -> Iterator[str]:
    for choice in event["choices"][:1]:
        delta = choice.get("delta") if isinstance(choice, dict) else None
        if isinstance(delta, dict) and isinstance(text := delta.get("content"), str) and text:
            yield text
