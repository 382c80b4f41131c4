"""Puts the gateway, the search API and the web UI on one port."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Sequence

import uvicorn
from fastapi import FastAPI

import pincite_gateway.http.routes
import pincite_retriever.routes
import pincite_web.routes
from pincite.store import Store
from pincite_gateway.errors import InvalidRequest, PinciteError
from pincite_gateway.http.guard import Guard, is_loopback
from pincite_gateway.http.replies import handle_errors

log = logging.getLogger("pincite")


def create_app(store: Store, key: str | None, examples: Sequence[str] = ()) -> FastAPI:
    app = FastAPI(title="Pincite", docs_url=None, redoc_url=None)
    app.add_middleware(Guard, policy=store.settings.policy, key=key)
    handle_errors(app)
    app.include_router(pincite_gateway.http.routes.routes(store.gateway))
    app.include_router(pincite_retriever.routes.routes(store.indexes, store.gateway))
    app.include_router(pincite_web.routes.routes(store.indexes, store.gateway, examples))
    app.mount("/static", pincite_web.routes.static_files)

    @app.get("/healthz")
    @app.get("/readyz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    return app


def serve(
    store: Store, host: str, port: int, examples: Sequence[str] = (), on_ready: Callable[[str], object] = str
) -> None:
    key = os.environ.get("PINCITE_SERVER_API_KEY") or None
    if not key and not is_loopback(host):
        raise InvalidRequest(
            f"Serving on {host} would show your documents to others. Set PINCITE_SERVER_API_KEY first."
        )
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET, backlog=2048
        )
    except OSError as error:
        raise PinciteError(
            f"Cannot listen on {host}:{port}: {os.strerror(error.errno or 0)}. Try another --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    config = uvicorn.Config(create_app(store, key, examples), log_level="warning", access_log=False)
    url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
    log.info("Serving on %s (Ctrl-C stops it)", url)
    on_ready(url)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # uvicorn drains first, then passes the signal on
    uvicorn.Server(config).run([listener])
