"""OpenAI's routes. They parse their own bodies, so that a provider gets exactly what the caller sent."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from pincite_gateway.embedding.aliases import NOT_EMBEDDERS
from pincite_gateway.errors import InvalidRequest, PinciteError
from pincite_gateway.http.guard import RouteRule
from pincite_gateway.http.replies import TRACE_HEADER, EventStream, error_reply, json_reply
from pincite_gateway.http.schemas import Completion, Embeddings, Model, Models, request_body
from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.providers import Json
from pincite_gateway.providers.chat import SUMMARY_HEADER
from pincite_gateway.relay.bodies import ChatBody, EmbeddingsBody, validated
from pincite_gateway.relay.relay import Relay
from pincite_gateway.tracing.traces import Trace

RULES = dict.fromkeys(["POST /v1/embeddings", "POST /v1/chat/completions"], RouteRule(pooled=True))
MAX_NESTING = 100
OwnModel = Callable[[Json], Awaitable[Response]]


def routes(gateway: InProcessGateway | None, own_models: Mapping[str, OwnModel]) -> APIRouter:
    """The server answers for its `own_models` itself. With no `gateway`, it offers no others."""
    router = APIRouter(tags=["openai"])

    if gateway:

        @router.post("/v1/embeddings", response_model=Embeddings, openapi_extra=request_body(EmbeddingsBody))
        async def create_embeddings(request: Request) -> Response:
            """Embeds the inputs. The vectors are in the inputs' order."""
            return await _embeddings(gateway.relay(), request)

    @router.post(
        "/v1/chat/completions",
        response_model=Completion,
        responses={200: {"content": {"text/event-stream": {}}}},
        openapi_extra=request_body(ChatBody),
    )
    async def create_chat_completion(request: Request) -> Response:
        """Asks a chat model or, as the model `pincite`, the store. With `stream`, the reply is server-sent events."""
        body = await _json(request)
        if own_model := own_models.get(str(body.get("model"))):
            validated(ChatBody, body)
            return await own_model(body)
        if not gateway:
            raise InvalidRequest(
                f"The only model here is {', '.join(own_models)}.", code="model_not_found", param="model"
            )
        relay = gateway.relay()
        trace = Trace("answer") if SUMMARY_HEADER in request.headers else Trace("chat", request=body)
        if body.get("stream") is not True:
            return json_reply(await relay.chat(body, trace), headers={TRACE_HEADER: trace.id})
        events = relay.chat_stream(body, trace)
        return EventStream(await anext(events), events, {TRACE_HEADER: trace.id})

    @router.get("/v1/models", response_model=Models)
    async def list_models() -> Response:
        """Lists the aliases that `model` may name."""
        aliases = {**own_models, **(gateway.aliases.all() if gateway else {})}
        data = [Model(alias, "model", 0, "pincite") for alias in aliases if alias not in NOT_EMBEDDERS]
        return json_reply(Models("list", data))

    return router


def with_shortcut(app: ASGIApp, gateway: InProcessGateway) -> ASGIApp:
    """Send POST /v1/embeddings straight to its handler, because FastAPI's routing makes each call 20% slower."""
    relay = gateway.relay()

    async def shortcut(scope: Scope, receive: Receive, send: Send) -> None:
        if (scope.get("method"), scope.get("path")) != ("POST", "/v1/embeddings"):
            return await app(scope, receive, send)
        try:
            reply = await _embeddings(relay, Request(scope, receive))
        except PinciteError as error:
            reply = error_reply(error)
        return await reply(scope, receive, send)

    shortcut.__wrapped__ = app  # type: ignore[attr-defined]
    return shortcut


async def _embeddings(relay: Relay, request: Request) -> Response:
    body = await _json(request)
    trace = Trace("embeddings", request=body)
    return Response(await relay.embeddings(body, trace), 200, {TRACE_HEADER: trace.id}, "application/json")


async def _json(request: Request) -> Json:
    content = await request.body()
    try:
        body = orjson.loads(content)
    except ValueError as error:
        raise InvalidRequest(f"The body is not valid JSON: {error}.", code="invalid_json") from None
    if not isinstance(body, dict):
        raise InvalidRequest("The body must be a JSON object.")
    if content.count(b"[") + content.count(b"{") < MAX_NESTING:  # Most bodies can skip the walk below.
        return body
    level: list[Any] = [body]
    for _ in range(MAX_NESTING):
        values = (value for each in level for value in (each.values() if isinstance(each, dict) else each))
        if not (level := [value for value in values if isinstance(value, dict | list)]):
            return body
    raise InvalidRequest(f"The body is nested more than {MAX_NESTING} deep. Flatten it.")
