"""The command line. A command imports what it needs when it runs, so that `--help` stays instant."""

import logging
import sys

from pincite.cli import documents, queries, servers
from pincite.cli.common import app
from pincite.cli.terminal import LogHandler, say
from pincite_gateway.errors import InvalidRequest, PinciteError

for command in (servers.demo, documents.index, queries.search, documents.status, servers.serve):
    app.command()(command)


def main() -> None:
    log = logging.getLogger("pincite")
    log.setLevel(logging.INFO)
    log.addHandler(LogHandler())
    try:
        app()
    except PinciteError as error:
        say(f"Error: {error}", "red", stderr=True)
        sys.exit(2 if isinstance(error, InvalidRequest) else 1)
