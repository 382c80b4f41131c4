"""The options that many commands share."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pincite_gateway.errors import NotFound

if TYPE_CHECKING:
    from pincite.store import Store

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)

StoreOption = Annotated[
    Path | None,
    typer.Option(
        "--store", metavar="DIR", help="The store's folder. [default: $PINCITE_STORE or ./.pincite]"
    ),
]
ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config", metavar="FILE", help="The settings. [default: $PINCITE_CONFIG or ./pincite.toml]"
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]


@dataclass
class _GivenFirst:
    """--store and --config may stand before the command as well as after it."""

    store: Path | None = None
    config: Path | None = None


_first = _GivenFirst()


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pincite {version('pincite')}")
        raise typer.Exit


@app.callback()
def _root(
    store: StoreOption = None,
    config: ConfigOption = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Search a folder of documents, and see the exact lines that each result came from."""
    _first.store, _first.config = store, config


def open_store(store: Path | None, config: Path | None, *, create: bool = False) -> Store:
    from pincite.settings import load_settings, store_folder
    from pincite.store import Store
    from pincite_indexer.catalog import FILE_NAME

    settings, folder = load_settings(config or _first.config), store_folder(store or _first.store)
    if not create and not (folder / FILE_NAME).exists():
        raise NotFound(
            f"There is no store at {folder}. Make one with `pincite index FOLDER`, or name one with --store."
        )
    return Store(folder, settings)
