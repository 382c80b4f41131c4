"""Commands that start a server."""

import tempfile
import threading
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from pincite.cli.common import ConfigOption, StoreOption, open_store
from pincite.cli.documents import print_report
from pincite.cli.terminal import progress_bars
from pincite_gateway.errors import InvalidRequest

LOOPBACK = "127.0.0.1"
SAMPLE = Path(__file__).parent.parent / "sample"
EXAMPLES = [
    "how long does a refund take?",
    "my brakes squeal",
    "how hot should the oven be for bread?",
    "why combine keywords with vectors?",
    "TL-0417",
]

PortOption = Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")]


def serve(
    host: Annotated[
        str, typer.Option(metavar="H", help="Beyond loopback, PINCITE_SERVER_API_KEY must be set.")
    ] = LOOPBACK,
    port: PortOption = 8787,
    local: Annotated[bool, typer.Option("--local", help="Refuse to bind to anything but loopback.")] = False,
    store: StoreOption = None,
    config: ConfigOption = None,
) -> None:
    """Serve the gateway, the search API and the web UI."""
    from pincite import server
    from pincite_gateway.http.guard import is_loopback

    if local and not is_loopback(host):
        raise InvalidRequest(f"--local serves on loopback only, and {host} is not. Leave out one of the two.")
    with open_store(store, config, create=True) as opened:
        server.serve(opened, host, port)


def demo(
    port: PortOption = 8787,
    browser: Annotated[bool, typer.Option(help="Open the page in a browser.")] = True,
) -> None:
    """Index a small sample, in a store of its own, and open the web UI."""
    from pincite import server
    from pincite.settings import Settings
    from pincite.store import Store

    def show(url: str) -> None:
        if browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with (
        tempfile.TemporaryDirectory(prefix="pincite-demo-") as folder,
        Store(Path(folder), Settings()) as store,
    ):
        with progress_bars() as progress:
            report = store.index(SAMPLE, progress=progress)
        print_report(report)
        server.serve(store, LOOPBACK, port, EXAMPLES, show)
