"""What every request passes before it reaches a route: who is asking, and how much they send."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pincite_gateway.errors import Forbidden, PinciteError, TooLarge, Unauthorized
from pincite_gateway.http.replies import error_reply
from pincite_gateway.settings import Policy

OPEN_PATHS = {"/healthz", "/readyz"}
IMAGE_PATHS = {"/v1/embed"}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, policy: Policy, key: str | None) -> None:
        self._app = app
        self._policy = policy
        self._key = key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            self._admit(request.headers)
            unread = [await self._read_body(request)]
        except PinciteError as error:
            return await error_reply(error)(scope, receive, send)
        except ClientDisconnect:
            return None

        async def receive_again() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await receive()

        return await self._app(scope, receive_again, send)

    def _admit(self, headers: Headers) -> None:
        if self._key:
            scheme, _, offered = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(
                offered.encode("latin-1"), self._key.encode()
            ):
                raise Unauthorized("This server needs its key. Send it as `Authorization: Bearer KEY`.")
            return
        # With no key, only this machine's own pages may ask. Else any web page could read the user's files,
        # by posting here, or by pointing a name of its own at 127.0.0.1.
        host = headers.get("host", "")
        try:
            local = is_loopback(urlsplit(f"//{host}").hostname)
        except ValueError:
            local = False
        if not local or headers.get("origin", f"http://{host}") != f"http://{host}":
            raise Forbidden(
                "This server has no key, so it refuses a foreign Host or Origin. "
                "Reach it as localhost, or set PINCITE_SERVER_API_KEY."
            )

    async def _read_body(self, request: Request) -> bytes:
        setting = "max_image_body_bytes" if request.scope["path"] in IMAGE_PATHS else "max_body_bytes"
        limit = getattr(self._policy, setting)
        body = bytearray()
        async for piece in request.stream():
            body += piece
            if len(body) > limit:
                raise TooLarge(
                    f"The body is over the limit of {limit} bytes. Send less, or raise policy.{setting}."
                )
        return bytes(body)
