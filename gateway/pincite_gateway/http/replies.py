"""JSON replies, and the one place where an error becomes an HTTP status with OpenAI's error body."""

import math
from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.sse import EventSourceResponse, format_sse_event
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from pincite_gateway.errors import IndexDown, InvalidField, InvalidRequest, PinciteError, ProviderDown
from pincite_gateway.providers.chat import DONE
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
        reply.headers["x-should-retry"] = "false"  # OpenAI's clients would otherwise try twice more.
    return reply


def handle_errors(app: FastAPI, refuse: Refuse) -> None:
    async def handle(request: Request, error: Exception) -> Response:
        reply = refuse(request, _translated(request, error))
        if isinstance(error, HTTPException):
            reply.headers.update(error.headers or {})
        return reply

    for kind in (PinciteError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)


def _translated(request: Request, error: Exception) -> PinciteError:
    if isinstance(error, HTTPException):
        return InvalidRequest(f"{error.detail}: {request.method} {request.url.path}", status=error.status_code)
    if isinstance(error, RequestValidationError):
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or problem["loc"] == ("body",):
            return InvalidRequest("The body must be a JSON object, sent as application/json.")
        param = ".".join(map(str, problem["loc"][1:]))
        reason = "there is no such field" if problem["type"] == "unexpected_keyword_argument" else problem["msg"]
        return InvalidField(f"`{param}`: {reason}.", param=param)
    return error if isinstance(error, PinciteError) else PinciteError("Pincite failed. The server's log says why.")


class EventStream(EventSourceResponse):
    """The caller awaits the `first` server-sent event, so that a failure before it still gets an HTTP error status."""

    def __init__(self, first: object, rest: AsyncGenerator[object], headers: dict[str, str]) -> None:
        self._rest = rest
        events = (format_sse_event(data_str=data) async for data in self._data(first))
        super().__init__(events, headers=headers | {"Cache-Control": "no-cache"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with aclosing(self._rest):  # Closing the generator cancels the provider's call if the client has left.
            await self.stream_response(send)

    async def _data(self, first: object) -> AsyncGenerator[str]:
        yield orjson.dumps(first).decode()
        try:
            async for event in self._rest:
                yield orjson.dumps(event).decode()
            yield DONE
        except PinciteError as error:
            yield orjson.dumps(error_body(error)).decode()
