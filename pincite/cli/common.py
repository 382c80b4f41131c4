"""Holds the options that many commands share, and opens the store or gateway that they name."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pincite_gateway.errors import NotFound

if TYPE_CHECKING:
    from pincite.store import Store
    from pincite_gateway.in_process import InProcessGateway

Function = TypeVar("Function", bound=Callable[..., Any])

ray_option = click.option(
    "--ray", metavar="ADDRESS", envvar="PINCITE_RAY_ADDRESS", help="Read and embed on this Ray cluster."
)


def store_options(function: Function) -> Function:
    """Adds --store and --config. They may come before or after the command's name, so `given` looks them up."""

    def remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
        if value:
            context.meta[str(option.name)] = value

    option = partial(click.option, callback=remember, expose_value=False)
    store = option("--store", metavar="DIR", help="The store's folder.  [default: $PINCITE_STORE or ./.pincite]")
    config = option("--config", metavar="FILE", help="The settings.  [default: $PINCITE_CONFIG or ./pincite.toml]")
    return config(store(function))


def command(function: Callable[..., None]) -> click.Command:
    """Makes a function into a command that also takes --store, --config and --json."""
    return click.option("--json", is_flag=True, help="Print one JSON value.")(store_options(click.command(function)))


def given(option: str) -> str | None:
    return click.get_current_context().meta.get(option)


def open_gateway() -> InProcessGateway:
    from pincite.settings import load_settings, store_folder
    from pincite_gateway.in_process import InProcessGateway

    gateway = InProcessGateway(load_settings(given("config")), store_folder(given("store")))
    click.get_current_context().call_on_close(gateway.close)
    return gateway


def open_store(*, create: bool = False) -> Store:
    from pincite.settings import load_settings, store_folder
    from pincite.store import Store
    from pincite_indexer.store_folder import CATALOG

    settings, folder = load_settings(given("config")), store_folder(given("store"))
    if not (create or settings.milvus.url or (folder / CATALOG).exists()):
        raise NotFound(f"There is no store at {folder}. Make one with `pincite index FOLDER`, or give --store.")
    return Store(folder, settings)
