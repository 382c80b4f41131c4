"""JSON replies, and the one place where an error becomes an HTTP status with OpenAI's error body."""

import math
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import StreamingResponse
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from pincite_gateway.errors import IndexDown, InvalidRequest, PinciteError, ProviderDown
from pincite_gateway.tracing.traces import new_trace_id

Refuse = Callable[[Request, PinciteError], Response]
TRACE_HEADER = "X-Pincite-Trace-Id"
_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def json_reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json")


def error_body(error: PinciteError) -> dict[str, object]:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error" if error.status < 500 else "server_error")
    error.trace_id = error.trace_id or new_trace_id()
    message, param = (text and text.encode(errors="replace").decode() for text in (str(error), error.param))
    return {"error": {"message": message, "type": kind, "code": error.code, "param": param, "trace_id": error.trace_id}}


def error_reply(error: PinciteError) -> Response:
    reply = json_reply(error_body(error), error.status)
    reply.headers[TRACE_HEADER] = error.trace_id or ""
    if error.status == 401:
        reply.headers["WWW-Authenticate"] = "Bearer"
    elif error.status == 429 or error.retry_after:
        reply.headers["Retry-After"] = str(math.ceil(min(error.retry_after or 1, 86_400)))
    elif (error.status >= 500 or error.status == 409) and not isinstance(error, ProviderDown | IndexDown):
        reply.headers["x-should-retry"] = "false"  # OpenAI's clients would otherwise try twice more
    return reply


def handle_errors(app: FastAPI, refuse: Refuse) -> None:
    @app.exception_handler(PinciteError)
    async def refused(request: Request, error: PinciteError) -> Response:
        return refuse(request, error)

    @app.exception_handler(Exception)
    async def crashed(request: Request, error: Exception) -> Response:
        return refuse(request, PinciteError("Pincite itself failed. The server's log has the details."))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or problem["loc"] == ("body",):
            return refuse(request, InvalidRequest("The body must be a JSON object, sent as application/json."))
        param = ".".join(map(str, problem["loc"][1:]))
        reason = "there is no such field" if problem["type"] == "unexpected_keyword_argument" else problem["msg"]
        return refuse(request, InvalidRequest(f"`{param}`: {reason}.", param=param))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        refusal = InvalidRequest(f"{error.detail}: {request.method} {request.url.path}", status=error.status_code)
        reply = refuse(request, refusal)
        reply.headers.update(error.headers or {})
        return reply


class EventStream(StreamingResponse):
    """Server-sent events. However the response ends, its source is closed, and the provider's call with it."""

    def __init__(self, first: object, rest: AsyncGenerator[object], headers: dict[str, str]) -> None:
        self._rest = rest
        super().__init__(self._lines(first), 200, headers | {"Cache-Control": "no-cache"}, "text/event-stream")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._rest):
            await self.stream_response(send)

    async def _lines(self, first: object) -> AsyncGenerator[bytes]:
        yield b"data: %b\n\n" % orjson.dumps(first)
        try:
            async for event in self._rest:
                yield b"data: %b\n\n" % orjson.dumps(event)
        except PinciteError as error:
            yield b"data: %b\n\n" % orjson.dumps(error_body(error))
        else:
            yield b"data: [DONE]\n\n"
