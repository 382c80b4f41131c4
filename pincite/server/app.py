"""Puts the gateway, the search API and the web UI on one port."""

import logging
import signal
import socket
import sys
import threading
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import RedirectResponse
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

import pincite_retriever.routes
from pincite.server import chat_model, document_routes
from pincite.settings import pdf_passwords
from pincite.store import Store
from pincite_gateway.errors import InvalidRequest, PinciteError, StoreError
from pincite_gateway.gateway import Gateway
from pincite_gateway.http import metrics, openai_routes, schemas, space_routes
from pincite_gateway.http.access import is_api, is_loopback, keys_for
from pincite_gateway.http.guard import Guard, RouteRule
from pincite_gateway.http.replies import TRACE_HEADER, error_reply, handle_errors
from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.settings import GatewaySettings
from pincite_indexer.pipeline.indexer import IndexReport
from pincite_retriever.types import Filters
from pincite_web import pages, reference, signin_page
from pincite_web.background import Background, Job
from pincite_web.rendering import static_files, url
from pincite_web.site import Site

if TYPE_CHECKING:
    from mcp.server.mcpserver import MCPServer

log = logging.getLogger("pincite")

DRAIN_SECONDS = 30
HEALTH_PATHS = ("/healthz", "/readyz")
# A route with no rule here needs the key, and takes a body of up to policy.max_body_bytes.
RULES = {
    **openai_routes.RULES,
    **space_routes.RULES,
    **pincite_retriever.routes.RULES,
    **document_routes.RULES,
    **metrics.RULES,
    "POST /picture": RouteRule("max_image_body_bytes"),
    "POST /library": RouteRule("max_upload_bytes", writes=True),
    "POST /library/restore": RouteRule(writes=True, is_store_wide=True),
    "POST /library/*": RouteRule(writes=True),
    **{f"{method} {path}": RouteRule(guarded=False) for method in ("GET", "HEAD") for path in HEALTH_PATHS},
}


def create_app(
    gateway: Gateway,
    store: Store | None,
    settings: GatewaySettings,
    *,
    gateway_routes: bool = True,
    examples: Mapping[str, Sequence[str]] | None = None,
    spaces: Sequence[str] = (),
    watch: Callable[[Callable[[], IndexReport | None]], object] | None = None,
) -> ASGIApp:
    """With no `store` the server is only a gateway, and with no `gateway_routes` it is only a retriever.

    `watch` runs in a thread of its own. It is given a function that syncs the store, and shows the progress in the UI.
    """
    own = gateway if isinstance(gateway, InProcessGateway) else None
    policy, keys = settings.policy, keys_for(settings.keys)
    for client in keys.values():
        Filters(metadata=client.binding).check()
    background = Background(store, spaces) if store else None
    watcher = None
    if watch and store and background:
        sync = partial(_sync, store, background)
        watcher = threading.Thread(target=watch, args=[sync], name="watching", daemon=True)
    sign_outs = store.catalog.sign_outs if store else signin_page.SignOutsInMemory()
    threads = [thread for thread in (watcher, background and background.thread) if thread]

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        if own:
            own.relay().loop.use_running_loop()
        if watcher:
            watcher.start()
        if background:
            background.start()
        yield
        if background:
            background.stop()
        if own:
            await own.relay().providers.close()

    app = FastAPI(
        title="Pincite",
        version=version("pincite"),
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        responses=schemas.ERRORS,
    )
    inner = openai_routes.with_shortcut(app, own) if own and gateway_routes else app
    guard = Guard(inner, policy, keys, RULES, partial(signin_page.admits_browser, sign_outs), _refuse)
    handle_errors(app, _refuse)
    own_models = {chat_model.NAME: partial(chat_model.complete, store.asker)} if store else {}
    routers = [openai_routes.routes(own if gateway_routes else None, own_models)]
    if gateway_routes:
        routers += [space_routes.routes(gateway)]
    if own:
        routers += [metrics.routes(own, guard)]
    if store and background:
        site = Site(store, background, policy.max_upload_bytes, examples or {}, pdf_passwords(), bool(watch))
        routers += [pincite_retriever.routes.routes(store.retriever, store.asker)]
        routers += [document_routes.routes(store, background), pages.routes(site)]
        app.router.add_route("/mcp", _Mcp(store), ["POST"], include_in_schema=False)  # type: ignore[arg-type]
    for router in [*routers, reference.routes(app)]:
        app.include_router(router)
    if keys:
        app.include_router(signin_page.routes(keys, sign_outs), include_in_schema=False)
    app.mount("/static", static_files)

    @app.get("/healthz", tags=["operations"])
    async def healthz() -> dict[str, str]:
        """The process is up."""
        return {"status": "ok"}

    @app.get("/readyz", tags=["operations"])
    def readyz() -> dict[str, str]:
        """The server can take requests, its store can be read, and its background threads are running."""
        for thread in threads:
            if not thread.is_alive():
                message = f"The server's {thread.name} thread has died. Its log says why; restart it."
                raise PinciteError(message, status=503, code="not_ready")
        try:
            if store:
                store.reader().summary()
        except StoreError:
            raise PinciteError("The store cannot be read. Search to see why.", status=503, code="not_ready") from None
        return {"status": "ok"}

    reference.declare_key(app, HEALTH_PATHS)
    return _with_cors(guard, policy.allowed_origins) if policy.allowed_origins else guard


def check_host(host: str, settings: GatewaySettings, *, local: bool) -> None:
    if local and not is_loopback(host):
        raise InvalidRequest(f"--local serves on loopback only, and {host} is not. Leave out one of the two.")
    if not keys_for(settings.keys) and not is_loopback(host):
        raise InvalidRequest(f"Serving on {host} would let others in. Set PINCITE_SERVER_API_KEY first.")


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        raise PinciteError(f"Cannot listen on {host}:{port}: {reason}. Try another --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def serve(app: ASGIApp, listener: socket.socket, on_ready: Callable[[str], object] = str) -> None:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn finishes open calls, then raises the signal again.
    host, port, *_ = listener.getsockname()
    address = f"http://{f'[{host}]' if ':' in host else host}:{port}"
    log.info("Serving on %s (Ctrl-C stops it)", address)
    on_ready(address)
    uvicorn.Server(config).run([listener])


@dataclass
class _Mcp:
    """The SDK takes half a second to import, so it loads when an assistant first calls."""

    store: Store
    server: MCPServer | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        from pincite.server import mcp

        self.server = self.server or mcp.create_server(self.store)
        await mcp.over_http(self.server, scope, receive, send)


def _with_cors(app: ASGIApp, origins: Sequence[str]) -> ASGIApp:
    """Another origin may call the API with a key. It gets no page, and a cookie of its user counts for nothing."""
    api = CORSMiddleware(
        app, origins, allow_methods=["*"], allow_headers=["*"], expose_headers=[TRACE_HEADER, "Location"]
    )

    async def choose(scope: Scope, receive: Receive, send: Send) -> None:
        await (api if is_api(scope.get("path", "")) else app)(scope, receive, send)

    return choose


def _sync(store: Store, background: Background) -> IndexReport | None:
    report: IndexReport | None = background.submit(Job(lambda progress: store.index(progress=progress))).result()
    return report


def _refuse(request: Request, error: PinciteError) -> Response:
    """A person in a browser gets a page, and a program gets JSON."""
    path, query = request.scope["path"], request.scope["query_string"].decode("latin-1")
    if is_api(path) or "text/html" not in request.headers.get("accept", ""):
        return error_reply(error)
    if error.status == 401:
        if request.method == "GET":
            return RedirectResponse(url(signin_page.PATH, next=f"{path}?{query}".rstrip("?")), 303)
        section = next((each for each in ("/library", "/ask") if path.startswith(each)), "/")
        return RedirectResponse(url(signin_page.PATH, next=section, unsent=int(path != "/signout")), 303)
    return pages.error_page(error)
