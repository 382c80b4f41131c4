"""The guard checks each request against the key, the body limit and the concurrency pool before a route sees it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pincite_gateway.clients import current_client
from pincite_gateway.errors import Forbidden, PinciteError
from pincite_gateway.http.access import AdmitsBrowser, Keys, admit
from pincite_gateway.http.body import check_size, read_body
from pincite_gateway.http.replies import Refuse
from pincite_gateway.settings import Policy


@dataclass(frozen=True)
class RouteRule:
    """A route's rule names its limits, which are fields of `Policy`. Whoever adds the route declares its rule."""

    body_limit: str = "max_body_bytes"
    text_body_limit: str | None = None  # This lower limit applies if the JSON body holds no image.
    pooled: bool = False  # A pooled request takes one of the policy.max_concurrency slots.
    guarded: bool = True
    writes: bool = False  # A read-only key is refused.
    is_store_wide: bool = False  # A key that is bound to some of the documents is refused.


@dataclass
class Guard:
    app: ASGIApp
    policy: Policy
    keys: Keys = field(repr=False)
    rules: Mapping[str, RouteRule]  # Each key is a method and a path, as in "POST /v1/embed". A path may end in *.
    admits_browser: AdmitsBrowser
    refuse: Refuse
    on_refusal: Callable[[str], object] = str
    in_flight: int = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not (rule := self._rule_for(f"{scope['method']} {scope['path']}")).guarded:
            return await self.app(scope, receive, send)
        request = Request(scope, receive)
        try:
            client = admit(request, self.keys, self.admits_browser, self.policy.allowed_origins)
            if rule.writes and client.read_only:
                raise Forbidden("This key is read-only. Use one that may change the store.")
            if rule.is_store_wide and client.binding:
                raise Forbidden("This is about the whole store, and this key sees only a part. Use the server's key.")
            body = await read_body(request, self.policy, rule.body_limit)
            if rule.text_body_limit and b'"image"' not in body:
                check_size(len(body), self.policy, rule.text_body_limit)
            if rule.pooled and self.in_flight >= self.policy.max_concurrency:
                message = f"The server is busy with {self.in_flight} calls. Try again, or raise policy.max_concurrency."
                raise PinciteError(message, status=429, code="server_busy")
        except PinciteError as error:
            self.on_refusal(error.code)
            return await self.refuse(request, error)(scope, receive, send)
        except ClientDisconnect:
            return None
        self.in_flight += rule.pooled
        current_client.set(client)  # Each request is a task, with context variables of its own.
        try:
            await self._run_until_disconnect(scope, body, receive, send)
        finally:
            self.in_flight -= rule.pooled

    async def _run_until_disconnect(self, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
        """Run the route, and cancel it if the client leaves before it has its whole reply."""
        unread, replied = [body], False

        async def receive_body() -> Message:
            return {"type": "http.request", "body": unread.pop()} if unread else await asyncio.Future()

        async def send_and_note(message: Message) -> None:
            nonlocal replied
            replied = message["type"] == "http.response.body" and not message.get("more_body")
            await send(message)

        async def watch() -> None:
            await receive()  # The body has been read, so the next message can only be a disconnect.
            if not replied:
                deadline.reschedule(0)

        try:
            async with asyncio.timeout(None) as deadline:
                watcher = asyncio.create_task(watch())
                try:
                    await self.app(scope, receive_body, send_and_note)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not deadline.expired():
                raise

    def _rule_for(self, route: str) -> RouteRule:
        matches = (rule for pattern, rule in self.rules.items() if fnmatchcase(route, pattern))
        return self.rules.get(route) or next(matches, RouteRule())
