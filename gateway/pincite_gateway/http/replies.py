"""JSON replies, and the one place where an error becomes an HTTP status with OpenAI's error body."""

from collections.abc import Mapping

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from pincite_gateway.errors import InvalidRequest, PinciteError

_ERROR_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}


def json_reply(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(
        orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY), status, headers, "application/json"
    )


def error_reply(error: PinciteError) -> Response:
    kind = _ERROR_TYPES.get(error.status, "invalid_request_error" if error.status < 500 else "server_error")
    message = str(error).encode(errors="replace").decode()  # it may quote a caller's broken text
    body = {"message": message, "type": kind, "code": error.code, "param": error.param}
    headers = {"WWW-Authenticate": "Bearer"} if error.status == 401 else {}
    return json_reply({"error": body}, error.status, headers)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(PinciteError)
    async def refused(request: Request, error: PinciteError) -> Response:
        return error_reply(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        problem = error.errors()[0]
        if problem["type"] == "json_invalid" or problem["loc"] == ("body",):
            return error_reply(InvalidRequest("The body must be a JSON object, sent as application/json."))
        param = ".".join(map(str, problem["loc"][1:]))
        reason = (
            "there is no such field" if problem["type"] == "unexpected_keyword_argument" else problem["msg"]
        )
        return error_reply(InvalidRequest(f"`{param}`: {reason}.", param=param))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        refusal = InvalidRequest(f"{error.detail}: {request.method} {request.url.path}")
        refusal.status = error.status_code
        reply = error_reply(refusal)
        reply.headers.update(error.headers or {})
        return reply
