"""Commands that look things up."""

import shutil
import textwrap
from typing import Annotated, Literal

import typer

from pincite.cli.common import ConfigOption, JsonOption, StoreOption, open_store
from pincite.cli.terminal import print_json, say, short


def search(
    query: Annotated[list[str], typer.Argument(metavar="QUERY", help="What to look for.")],
    k: Annotated[int, typer.Option("-k", metavar="N", help="How many passages.")] = 10,
    mode: Annotated[
        Literal["hybrid", "vector", "keyword"], typer.Option(help="By meaning, by words, or both.")
    ] = "hybrid",
    path: Annotated[
        str | None, typer.Option(metavar="GLOB", help="Only files whose name or path matches.")
    ] = None,
    space: Annotated[str | None, typer.Option(metavar="ID", help="Search this space's vectors.")] = None,
    store: StoreOption = None,
    config: ConfigOption = None,
    json: JsonOption = False,
) -> None:
    """Find the passages that best match a query."""
    with open_store(store, config) as opened:
        result = opened.search(" ".join(query), k=k, mode=mode, path=path, space=space)
    for note in result.notes:
        say(note, "yellow", stderr=True)
    if json:
        return print_json(result)
    if not result.hits:
        say("No passage matches.")
    width = min(shutil.get_terminal_size().columns, 100)
    for rank, hit in enumerate(result.hits, 1):
        place = f"page {hit.page}" if hit.page else f"line {hit.line}"
        say(f"{rank}. {short(hit.path)}, {place}  ({hit.score:.2f})", bold=True)
        text = " ".join((hit.text or "").split())
        say(textwrap.fill(text, width, initial_indent="   ", subsequent_indent="   ") + "\n")
    return None
