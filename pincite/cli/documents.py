"""Commands that change what the store holds, or report on it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from pincite.cli.common import json_option, open_store, store_options
from pincite.cli.terminal import counted, listed, print_json, progress_bars, say, short

if TYPE_CHECKING:
    from pincite_indexer.indexer import IndexReport

_PAGE_STATES = {"text": "read from text", "unread": "not yet read (no text layer)", "blank": "blank"}


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--space", multiple=True, metavar="ID", help="Embed into this space. May be repeated.")
@store_options
@json_option
def index(paths: tuple[str, ...], space: tuple[str, ...], json: bool) -> None:
    """Bring the store in line with these files and folders."""
    with open_store(create=True) as opened, progress_bars() as progress:
        report = opened.index(*paths, spaces=space, progress=progress)
    if json:
        print_json(report)
    else:
        print_report(report)
    sys.exit(0 if report.complete else 3)


def print_report(report: IndexReport) -> None:
    files = {
        "added": report.added,
        "updated": report.updated,
        "unchanged": report.unchanged,
        "removed": report.removed,
    }
    say(
        f"Files: {listed(files | {'could not be read': len(report.failed)}) or 'none that Pincite can read'}."
    )
    if report.skipped:
        say(f"Skipped: {listed(report.skipped)}.")
    if report.unread_pages:
        say(f"Not yet read: {counted(report.unread_pages, 'page')} with no text layer.")
    if report.without_vector:
        say(f"Found by keyword only, for now: {counted(report.without_vector, 'chunk')}.")
    say(
        f"The store holds {counted(report.chunks, 'chunk')}. "
        f"This run embedded {report.embedded:,} and took {report.seconds:.1f} s."
    )


@click.command()
@store_options
@json_option
def status(json: bool) -> None:
    """Show the store's documents, coverage, backlog and spaces."""
    with open_store() as opened:
        report = opened.status()
    if json:
        return print_json(report)
    say(f"Store    {report.store}")
    say(f"Holds    {counted(report.documents, 'document')}, {counted(report.chunks, 'chunk')}")
    if report.pages:
        say(f"Pages    {_pages(report.pages)}")
    for space in report.spaces:
        role = ", serves text" if space.serving else ""
        say(
            f"Space    {space.id}: {counted(space.vectors, 'vector')}, {space.backlog:,} in the backlog{role}"
        )
    if report.skipped:
        say(f"Skipped  {listed(report.skipped)}")
    for file in report.files:
        if file.error:
            say(f"Failed   {short(file.path)}: {file.error}", "yellow")
        elif file.pages.keys() - {"text", "blank"}:
            say(f"File     {short(file.path)}: {_pages(file.pages)}")
    return None


def _pages(states: dict[str, int]) -> str:
    return listed({words: states.get(state, 0) for state, words in _PAGE_STATES.items()})
