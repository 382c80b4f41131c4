"""These commands start a server."""

import os
import signal
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path

import click

from pincite.cli.common import given, given_settings, llm_options, open_gateway, open_store, store_options
from pincite.cli.documents import print_report
from pincite.cli.terminal import progress_bars, say

LOOPBACK = "127.0.0.1"
SAMPLE = Path(__file__).parent.parent / "sample"
DEMO_SPACES = ["minilm", "siglip"]
EXAMPLES = {
    "/": [
        *("how long does a refund take?", "my brakes squeal", "how hot should the oven be for bread?", "TL-0417"),
        *("a sunflower", "a drawing of a red bicycle"),
    ],
    "/ask": [
        *("What is the yearly fee for a household?", "How long does a refund take?", "Where is the first aid kit?"),
        "What is the thermal camera for?",
    ],
}

port_option = click.option(
    "--port", type=click.IntRange(0, 65535), default=8787, metavar="N", help="0 takes any free port.  [default: 8787]"
)


@store_options
@click.command()
@llm_options
@click.option("--host", default=LOOPBACK, metavar="H", help="Beyond loopback, PINCITE_SERVER_API_KEY must be set.")
@port_option
@click.option("--local", is_flag=True, help="Refuse to bind to anything but loopback.")
@click.option("--only", type=click.Choice(["gateway", "retriever"]), help="One stage alone. The retriever has the UI.")
@click.option("--watch", is_flag=True, help="Follow changes in the store's folders.")
def serve(host: str, port: int, local: bool, only: str | None, watch: bool) -> None:
    """Serve the gateway, the search API and the web UI."""
    from pincite.server import app as server

    settings = given_settings()
    server.check_host(host, settings, local=local)
    if only == "gateway" and watch:
        raise click.UsageError("A gateway alone has no documents to --watch.")
    listener = server.listen(host, port)
    if only == "gateway":
        gateway = open_gateway()
        server.serve(server.create_app(gateway, None, settings), listener)
    else:
        with open_store(create=True) as store:
            from pincite.server.watcher import follow

            following = partial(follow, store, tell=print_report) if watch else None
            app = server.create_app(store.gateway, store, store.settings, gateway_routes=not only, watch=following)
            server.serve(app, listener)


@click.command()
@port_option
@click.option("--browser/--no-browser", default=True, help="Open the page in a browser.")
@llm_options
def demo(port: int, browser: bool) -> None:
    """Index a small sample, in a store of its own, and open the web UI."""
    import tempfile
    import webbrowser

    from pincite.server import app as server
    from pincite.settings import Settings, with_instructions, with_llm
    from pincite.store import Store

    def show(url: str) -> None:
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    settings = with_instructions(with_llm(Settings(), given("llm")), given("instructions"))
    listener = server.listen(LOOPBACK, port)  # The port is taken first, so that no indexing is wasted if it is busy.
    with (
        tempfile.TemporaryDirectory(prefix="pincite-demo-", ignore_cleanup_errors=True) as folder,
        Store(Path(folder).resolve(), settings) as store,
    ):
        text_space, picture_space = DEMO_SPACES
        with progress_bars() as progress:
            report = store.index(SAMPLE, spaces=[text_space], progress=progress)
        print_report(report)
        # The picture model is a large download, so its space is only recorded. The server's thread then fills it.
        store.catalog.spaces.add(store.gateway.space(picture_space))
        app = server.create_app(store.gateway, store, store.settings, examples=EXAMPLES)
        with suppress(KeyboardInterrupt, SystemExit):
            server.serve(app, listener, show)
        is_unfinished = store.has_unfinished_work()
    if is_unfinished:
        os._exit(0)  # An ordinary exit would wait for the thread that is downloading the picture model.


@store_options
@click.command()
@llm_options
def mcp() -> None:
    """Serve the store to an AI assistant: MCP, on stdin and stdout."""
    from pincite.server.mcp import create_server

    with open_store() as store:
        if sys.stdin.isatty():
            say("An assistant should start this MCP server: see docs/integrations.md. Ctrl-C stops it.", stderr=True)
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for the thread that reads stdin.
        create_server(store).run()
