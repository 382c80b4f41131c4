"""What every request passes before it reaches a route: the key, the body limit and the concurrency pool."""

import asyncio
from collections.abc import Callable

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pincite_gateway.errors import PinciteError
from pincite_gateway.http.access import admit
from pincite_gateway.http.body import check_size, read_body
from pincite_gateway.http.replies import Refuse
from pincite_gateway.settings import Policy

OPEN_PATHS = {"/healthz", "/readyz"}
_SPACE_PATHS = {"/v1/embed", "/v1/spaces/documents", "/v1/spaces/probe", "/v1/rerank"}
IMAGE_PATHS = {"/picture", "/v1/search", *_SPACE_PATHS}
POOLED_PATHS = {"/v1/embeddings", "/v1/chat/completions", *_SPACE_PATHS}


class Guard:
    def __init__(self, app: ASGIApp, policy: Policy, key: str | None, refuse: Refuse) -> None:
        self._refuse = refuse
        self._app, self._policy, self._key = app, policy, key
        self.in_flight = 0
        self.on_refusal: Callable[[str], object] = str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self._app(scope, receive, send)
        request, pooled = Request(scope, receive), scope["path"] in POOLED_PATHS
        setting = self._limit_for(request)
        try:
            admit(request, self._key)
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
            return await self._refuse(request, error)(scope, receive, send)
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

    def _limit_for(self, request: Request) -> str:
        if (request.method, request.scope["path"]) == ("POST", "/library"):
            return "max_upload_bytes"
        return (
            "max_image_body_bytes"
            if request.scope["path"] in IMAGE_PATHS or request.method == "PUT"
            else "max_body_bytes"
        )
