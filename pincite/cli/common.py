"""The options that many commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from pincite_gateway.errors import NotFound

if TYPE_CHECKING:
    from pincite.store import Store
    from pincite_gateway.in_process import InProcessGateway

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", is_flag=True, help="Print one JSON value.")
ray_option = click.option(
    "--ray", metavar="ADDRESS", envvar="PINCITE_RAY_ADDRESS", help="Read and embed on this Ray cluster."
)


def store_options(command: Command) -> Command:
    """--store and --config, which may stand before the command or after it."""

    def remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
        if value:
            context.meta[str(option.name)] = value

    for name, metavar, text in [
        ("--config", "FILE", "The settings.  [default: $PINCITE_CONFIG or ./pincite.toml]"),
        ("--store", "DIR", "The store's folder.  [default: $PINCITE_STORE or ./.pincite]"),
    ]:
        command = click.option(name, metavar=metavar, help=text, callback=remember, expose_value=False)(command)
    return command


def given(option: str) -> str | None:
    return click.get_current_context().meta.get(option)


def open_gateway() -> InProcessGateway:
    from pincite.settings import load_settings, store_folder
    from pincite_gateway.in_process import InProcessGateway

    return InProcessGateway(load_settings(given("config")), store_folder(given("store")))


def open_store(*, create: bool = False) -> Store:
    from pincite.settings import load_settings, store_folder
    from pincite.store import Store
    from pincite_indexer.store_folder import CATALOG

    settings, folder = load_settings(given("config")), store_folder(given("store"))
    if not (create or settings.milvus.url or (folder / CATALOG).exists()):
        raise NotFound(
            f"There is no store at {folder}. Make one with `pincite index FOLDER`, or name one with --store."
        )
    return Store(folder, settings)
