"""These commands change what the store holds, or report on it."""

import io
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from pincite.cli.common import command, given, open_store, ray_option
from pincite.cli.metadata_options import assignments
from pincite.cli.terminal import listed, print_json, progress_bars, say, short, warn
from pincite_gateway.errors import PinciteError
from pincite_indexer.progress import counted

if TYPE_CHECKING:
    from pincite_indexer.pipeline.indexer import IndexReport

MAX_FILES = 30
MAX_KEPT_OUT = 5
_PAGE_STATES = {
    "text": "read from text",
    "ocr": "read by OCR",
    "image": "kept as images",
    "blank": "blank",
    "unread": "not yet read",
    "failed": "failed",
}


@command
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@click.option("--watch", is_flag=True, help="Keep running, and index each change.")
@click.option("--set", "pairs", multiple=True, metavar="KEY=VALUE", help="Set metadata on each PATH. Repeatable.")
@click.option("--unset", multiple=True, metavar="KEY", help="Take back a key that was set on each PATH. Repeatable.")
@click.option("--space", "spaces", multiple=True, metavar="ID", help="Embed into this space. May be repeated.")
@click.option("--ocr/--no-ocr", default=None, help="Read the text in scans and pictures.  [default: ocr]")
@click.option("--figures/--no-figures", default=None, help="Index the pictures inside documents.  [default: figures]")
@click.option(
    "--password", "passwords", multiple=True, help="For locked PDFs; or set PINCITE_PDF_PASSWORD. Repeatable."
)
@ray_option
def index(
    paths: tuple[str, ...], watch: bool, pairs: tuple[str, ...], unset: tuple[str, ...], json: bool, **options: Any
) -> None:
    """Index these files and folders. With no PATH, bring those that were indexed before up to date."""
    from pincite.settings import store_folder
    from pincite_indexer.sources.paths import check_exists, resolve

    metadata = assignments(pairs, unset)
    if not store_folder(given("store")).exists():  # A mistyped path must not create a store.
        for path in paths:
            check_exists(resolve(path))
    with open_store(create=bool(paths)) as store:

        def run(*paths: str, **first_run: Any) -> IndexReport:
            with progress_bars() as progress:
                return store.index(*paths, progress=progress, **options, **first_run)

        try:
            report, tell = run(*paths, metadata=metadata), print_json if json else print_report
        except KeyboardInterrupt:
            raise PinciteError("Stopped. What was done is kept, and the same command goes on from there.") from None
        tell(report)
        if watch:
            from pincite.server.watcher import follow

            with suppress(KeyboardInterrupt):
                follow(store, run, tell)
            return
    sys.exit(0 if report.complete else 3)


@command
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
def remove(paths: tuple[str, ...], json: bool) -> None:
    """Forget documents, and scrub their text from the store. Your files are not touched."""
    with open_store() as store:
        removed = store.remove(*paths)
    print_json({"removed": removed}) if json else say(f"Forgot {counted(removed, 'document')}.")


@command
@click.argument("file")
@click.option("--ocr/--no-ocr", default=True, help="Read the text in scans and pictures.  [default: ocr]")
@click.option("--password", "passwords", multiple=True, help="Try this on a locked PDF. May be repeated.")
def parse(file: str, ocr: bool, passwords: tuple[str, ...], json: bool) -> None:
    """Show a file as Pincite reads it: as Markdown or, with --json, as blocks. It needs no store."""
    from pincite import parsing

    parsed = parsing.parse(file, ocr=ocr, passwords=passwords)
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # The locale's encoding may lack some of the document's letters.
    print_json(parsed) if json else say(parsed.markdown())
    warn(parsed.notes)


@command
@click.argument("folder", metavar="DIR")
def backup(folder: str, json: bool) -> None:
    """Copy the store to a new folder, even while it is in use."""
    with open_store() as store:
        store.backup(folder)
    print_json({"backup": folder}) if json else say(f"Copied it. Open the copy with --store {folder}.")


def print_report(report: IndexReport) -> None:
    files = {"added": report.added, "updated": report.updated, "unchanged": report.unchanged, "removed": report.removed}
    say(f"Files: {listed(files | {'could not be read': len(report.failed)}) or 'none that Pincite can read'}.")
    if report.metadata_changed:
        say(f"Changed the metadata of {counted(report.metadata_changed, 'document')}.")
    if report.skipped:
        say(f"Skipped: {listed(report.skipped)}. `pincite status --skipped` names them.")
    _print_kept_out(report.kept_out, "Kept out: ", MAX_KEPT_OUT)
    if report.pages:
        say(f"Pages and pictures: {_pages(report.pages)}.")
    if report.without_vector:
        say(f"Still without a vector: {counted(report.without_vector, 'chunk')}.")
    chunks = counted(report.chunks, "chunk")
    say(f"The store holds {chunks}. This run embedded {report.embedded:,} and took {report.seconds:.1f} s.")


@command
@click.option("--files", "every_file", is_flag=True, help="List every file, not only those with more than text.")
@click.option("--skipped", is_flag=True, help="List every skipped file, with its cause and the remedy.")
def status(every_file: bool, skipped: bool, json: bool) -> None:
    """Show the store's documents, coverage, backlog and spaces."""
    from pincite_indexer.embedding.plan import picture_model_offer

    with open_store() as store:
        report = store.status()
    if json:
        print_json(report)
        return
    say(f"Store    {report.store}")
    say(f"Holds    {counted(report.documents, 'document')}, {counted(report.chunks, 'chunk')}")
    if report.pages:
        say(f"Pages    {_pages(report.pages)}")
    for space in report.spaces:
        role = ", serves text" if space.serving else ""
        say(f"Space    {space.id}: {counted(space.vectors, 'vector')}, {space.backlog:,} in the backlog{role}")
    if report.unread_figures:
        say(f"Figures  {counted(report.unread_figures, 'stored picture')} not yet read")
    if offer := picture_model_offer(space.descriptor for space in report.spaces):
        say(f"         {offer}")
    if report.skipped:
        say(f"Skipped  {listed(report.skipped)}")
    if skipped:
        _print_kept_out(report.skipped_files, "Skipped  ", len(report.skipped_files))
    else:
        _print_kept_out(report.kept_out, "Kept out ", len(report.kept_out) if every_file else MAX_FILES)
    if report.pages.keys() - {"text", "blank"}:
        say(f"OCR      reads {report.ocr_languages}")
    read = [file for file in report.files if not file.error]
    notable = [file for file in read if every_file or not file.chunks or file.pages.keys() - {"text", "blank"}]
    for file in notable if every_file else notable[:MAX_FILES]:
        say(f"File     {short(file.path)}: {_pages(file.pages) or ('read' if file.chunks else 'no text found')}")
    if not every_file and len(notable) > MAX_FILES:
        say(f"         and {len(notable) - MAX_FILES:,} more; --files lists them all")
    for file in report.files:
        for reason in filter(None, [file.error, *(f"page {page}: {why}" for page, why in file.failed_pages.items())]):
            say(f"Failed   {short(file.path)}: {reason}", "yellow")
        if file.warning:
            say(f"Check    {short(file.path)}: {file.warning}", "yellow")


def _print_kept_out(reasons: dict[str, str], label: str, most: int) -> None:
    for path, reason in list(reasons.items())[:most]:
        say(f"{label}{short(path)}: {reason}")
    if len(reasons) > most:
        say(f"{label}and {len(reasons) - most:,} more; `pincite status --files` lists them all")


def _pages(states: dict[str, int]) -> str:
    return listed({words: states.get(state, 0) for state, words in _PAGE_STATES.items()})
