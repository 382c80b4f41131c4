"""Commands that start a server."""

import threading
from pathlib import Path

import click

from pincite.cli.common import open_store, store_options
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

port_option = click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8787,
    metavar="N",
    help="0 takes any free port.  [default: 8787]",
)


@click.command()
@click.option(
    "--host", default=LOOPBACK, metavar="H", help="Beyond loopback, PINCITE_SERVER_API_KEY must be set."
)
@port_option
@click.option("--local", is_flag=True, help="Refuse to bind to anything but loopback.")
@store_options
def serve(host: str, port: int, local: bool) -> None:
    """Serve the gateway, the search API and the web UI."""
    from pincite import server
    from pincite_gateway.http.guard import is_loopback

    if local and not is_loopback(host):
        raise InvalidRequest(f"--local serves on loopback only, and {host} is not. Leave out one of the two.")
    with open_store(create=True) as opened:
        server.serve(opened, host, port)


@click.command()
@port_option
@click.option("--browser/--no-browser", default=True, help="Open the page in a browser.")
def demo(port: int, browser: bool) -> None:
    """Index a small sample, in a store of its own, and open the web UI."""
    import tempfile
    import webbrowser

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
