"""What every request passes before it reaches a route: the key, the body limit and the concurrency pool."""

import asyncio
import hmac
import ipaddress
from collections.abc import Callable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pincite_gateway.errors import Forbidden, PinciteError, Unauthorized
from pincite_gateway.http.body import check_size, read_body
from pincite_gateway.http.replies import error_reply
from pincite_gateway.settings import Policy

OPEN_PATHS = {"/healthz", "/readyz"}
_SPACE_PATHS = {"/v1/embed", "/v1/spaces/documents", "/v1/spaces/probe", "/v1/rerank"}
IMAGE_PATHS = {"/v1/search", *_SPACE_PATHS}
POOLED_PATHS = {"/v1/embeddings", "/v1/chat/completions", *_SPACE_PATHS}


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, policy: Policy, key: str | None) -> None:
        self._app, self._policy, self._key = app, policy, key
        self.in_flight = 0
        self.on_refusal: Callable[[str], object] = str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        request, pooled = Request(scope, receive), scope["path"] in POOLED_PATHS
        setting = (
            "max_image_body_bytes" if scope["path"] in IMAGE_PATHS or scope["method"] == "PUT" else "max_body_bytes"
        )
        try:
            self._admit(request.headers)
            body = await read_body(request, getattr(self._policy, setting), setting)
            if scope["path"] in ("/v1/search", "/v1/embed") and b'"image"' not in body:
                check_size(len(body), self._policy.max_body_bytes, "max_body_bytes")
            if pooled and self.in_flight >= self._policy.max_concurrency:
                raise PinciteError(
                    f"The server is busy with {self.in_flight} calls. Try again, or raise policy.max_concurrency.",
                    status=429,
                    code="server_busy",
                )
        except PinciteError as error:
            self.on_refusal(error.code)
            return await error_reply(error)(scope, receive, send)
        except ClientDisconnect:
            return None
        self.in_flight += pooled
        try:
            await self._run_while_wanted(scope, body, receive, send)
        finally:
            self.in_flight -= pooled

    async def _run_while_wanted(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Run the route, and cancel it if the client leaves before it has its whole reply."""
        unread, replied = [body], False

        async def receive_body() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await asyncio.Future()

        async def send_and_note(message: Message) -> None:
            nonlocal replied
            replied = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        async def watch() -> None:
            await receive()  # the body has been read, so the next message is the client's leaving
            if not replied:
                deadline.reschedule(0)

        try:
            async with asyncio.timeout(None) as deadline:
                watcher = asyncio.create_task(watch())
                try:
                    await self._app(scope, receive_body, send_and_note)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not deadline.expired():
                raise

    def _admit(self, headers: Headers) -> None:
        if self._key:
            scheme, _, offered = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(offered.encode("latin-1"), self._key.encode()):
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
