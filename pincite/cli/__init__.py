"""This is the command line. Each command imports what it needs when it runs, so that `--help` stays instant."""

import logging
import sys

import click

from pincite.cli import documents, evaluation, queries, servers, setup, spaces, traces
from pincite.cli.common import store_options
from pincite.cli.terminal import LogHandler, say
from pincite_gateway.errors import InvalidRequest, PinciteError


@store_options
@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="pincite", message="pincite %(version)s")
def cli() -> None:
    """Search a folder of documents, and see the exact lines that each result came from."""


@cli.command("help", hidden=True)
@click.argument("command", nargs=-1)
def show_help(command: tuple[str, ...]) -> None:
    cli([*command, "--help"], prog_name="pincite")


for module in (documents, evaluation, queries, servers, setup, traces):
    for command in vars(module).values():
        if isinstance(command, click.Command):
            cli.add_command(command)
cli.add_command(spaces.spaces)


def main() -> None:
    log = logging.getLogger("pincite")
    log.setLevel(logging.INFO)
    log.addHandler(LogHandler())
    try:
        cli(prog_name="pincite", windows_expand_args=False)  # On Windows, click would expand the glob of --path.
    except PinciteError as error:
        say(f"Error: {error}", "red", stderr=True)
        sys.exit(2 if isinstance(error, InvalidRequest) else 1)
