"""The retriever's HTTP routes."""

from collections.abc import AsyncGenerator, Generator
from contextlib import aclosing
from dataclasses import dataclass

from fastapi import APIRouter, Response
from pydantic import Base64Bytes, BaseModel

from pincite_gateway.http.guard import RouteRule
from pincite_gateway.http.replies import EventStream, json_reply
from pincite_gateway.system.threads import each_in_a_thread
from pincite_retriever.answer.ask import Asker
from pincite_retriever.answer.own_model import ContextRequest, PromptContext, Verdict, context_for, verdict_on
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


class CheckBody(BaseModel, extra="forbid"):
    text: str
    passages: list[int]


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

    @router.post("/v1/context", response_model=PromptContext)
    def context(body: ContextRequest) -> Response:
        """Gives numbered, cited passages for your own chat model's prompt, within a budget of tokens."""
        return json_reply(context_for(retriever, body))

    @router.post("/v1/check", response_model=Verdict)
    def check(body: CheckBody) -> Response:
        """Says which sentences of a text the passages support. Each passage is given as its hit's `chunk_id`."""
        return json_reply(verdict_on(retriever, body.text, body.passages))

    return router


async def _events(pieces: Generator[str | Answer]) -> AsyncGenerator[object]:
    async with aclosing(each_in_a_thread(pieces)) as stream:
        async for piece in stream:
            yield {"delta": piece} if isinstance(piece, str) else piece
