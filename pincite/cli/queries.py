"""Commands that look things up."""

import shutil
import textwrap
from typing import Any

import click

from pincite.cli.common import json_option, open_store, store_options
from pincite.cli.terminal import print_json, say, short


@click.command()
@click.argument("query", nargs=-1)
@click.option("--image", metavar="FILE", help="Search by this picture, in place of a query.")
@click.option("-k", default=10, metavar="N", help="How many passages.  [default: 10]")
@click.option(
    "--mode",
    type=click.Choice(["hybrid", "vector", "keyword"]),
    default="hybrid",
    help="By meaning, by words, or both.",
)
@click.option("--path", metavar="GLOB", help="Only files whose name or path matches.")
@click.option("--space", metavar="ID", help="Search this space's vectors.")
@store_options
@json_option
def search(query: tuple[str, ...], json: bool, **options: Any) -> None:
    """Find the passages that best match a query."""
    if bool(query) == bool(options["image"]):
        raise click.UsageError("Give a QUERY or --image, and not both.")
    with open_store() as opened:
        result = opened.search(" ".join(query) if query else None, **options)
    for note in result.notes:
        say(note, "yellow", stderr=True)
    if json:
        return print_json(result)
    if not result.hits:
        say("No passage matches.")
    width = min(shutil.get_terminal_size().columns, 100)
    for rank, hit in enumerate(result.hits, 1):
        say(f"{rank}. {short(hit.path)}, {hit.place}  ({hit.score:.2f})", bold=True)
        text = " ".join((hit.text or "[a picture]").split())
        say(textwrap.fill(text, width, initial_indent="   ", subsequent_indent="   ") + "\n")
    return None
