"""The retriever's HTTP routes."""

from collections.abc import AsyncGenerator, Generator
from dataclasses import dataclass

from fastapi import APIRouter, Response
from pydantic import Base64Bytes
from starlette.concurrency import run_in_threadpool

from pincite_gateway.http.guard import RouteRule
from pincite_gateway.http.replies import EventStream, json_reply
from pincite_retriever.answer.ask import Asker
from pincite_retriever.answer.types import Answer, AskRequest
from pincite_retriever.search import Retriever
from pincite_retriever.types import SearchRequest, SearchResult

RULES = {"POST /v1/search": RouteRule("max_image_body_bytes", text_body_limit="max_body_bytes")}


@dataclass(frozen=True, kw_only=True)
class SearchBody(SearchRequest):
    image: Base64Bytes | None = None


@dataclass(frozen=True, kw_only=True)
class AskBody(AskRequest):
    stream: bool = False


def routes(retriever: Retriever, asker: Asker) -> APIRouter:
    router = APIRouter(tags=["retriever"])

    @router.post("/v1/search", response_model=SearchResult)
    def search(body: SearchBody) -> Response:
        """Finds passages and pictures, best first, each with its file, its place and the boxes of its lines."""
        return json_reply(retriever.search(body))

    @router.post("/v1/ask", response_model=Answer, responses={200: {"content": {"text/event-stream": {}}}})
    async def ask(body: AskBody) -> Response:
        """Answers with checked citations. With `stream`, events that each have a `delta` come before the answer."""
        events = _events(asker.stream(body))
        if body.stream:
            return EventStream(await anext(events), events, {})
        return json_reply([event async for event in events][-1])

    return router


async def _events(pieces: Generator[str | Answer]) -> AsyncGenerator[object]:
    try:
        while (piece := await run_in_threadpool(next, pieces, None)) is not None:
            yield {"delta": piece} if isinstance(piece, str) else piece
    finally:
        # A generator that a thread is still running cannot be closed. It closes when that thread drops it.
        if not pieces.gi_running:  # type: ignore[attr-defined]
            pieces.close()
