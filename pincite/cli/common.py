"""Holds the options that many commands share, and opens the store or gateway that they name."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from pincite_gateway.errors import NotFound

if TYPE_CHECKING:
    from pincite.settings import Settings
    from pincite.store import Store
    from pincite_gateway.in_process import InProcessGateway


ray_option = click.option(
    "--ray", metavar="ADDRESS", envvar="PINCITE_RAY_ADDRESS", help="Read and embed on this Ray cluster."
)


def _remembered[Function: Callable[..., Any]](name: str, metavar: str, help: str) -> Callable[[Function], Function]:
    """An option that is not passed to its command. `given` looks it up."""

    def remember(context: click.Context, option: click.Parameter, value: str | None) -> None:
        if value:
            context.meta[str(option.name)] = value

    return click.option(name, metavar=metavar, help=help, callback=remember, expose_value=False)


def store_options[Function: Callable[..., Any]](function: Function) -> Function:
    """Adds --store and --config, which may come before or after the command's name."""
    function = _remembered("--store", "DIR", "The store's folder.  [default: $PINCITE_STORE or ./.pincite]")(function)
    return _remembered("--config", "FILE", "The settings.  [default: $PINCITE_CONFIG or ./pincite.toml]")(function)


def llm_options[Function: Callable[..., Any]](function: Function) -> Function:
    function = _remembered("--instructions", "TEXT", "What the chat model is told, in place of the usual.")(function)
    help = "The chat model that writes answers, such as ollama/llama3.2.  [default: $PINCITE_LLM]"
    return _remembered("--llm", "PROVIDER/MODEL", help)(function)


def command(function: Callable[..., None]) -> click.Command:
    """Makes a function into a command that also takes --store, --config and --json."""
    return click.option("--json", is_flag=True, help="Print one JSON value.")(store_options(click.command(function)))


def given(option: str) -> str | None:
    return click.get_current_context().meta.get(option)


def given_settings() -> Settings:
    from pincite.settings import load_settings, with_instructions

    return with_instructions(load_settings(given("config"), given("llm")), given("instructions"))


def open_gateway() -> InProcessGateway:
    from pincite.settings import store_folder
    from pincite_gateway.in_process import InProcessGateway

    gateway = InProcessGateway(given_settings(), store_folder(given("store")))
    click.get_current_context().call_on_close(gateway.close)
    return gateway


def open_store(*, create: bool = False) -> Store:
    from pincite.settings import store_folder
    from pincite.store import Store
    from pincite_indexer.sources.paths import resolve
    from pincite_indexer.store_folder import CATALOG

    settings, folder = given_settings(), store_folder(given("store"))
    if not (create or settings.milvus.url or resolve(folder / CATALOG).exists()):
        raise NotFound(f"There is no store at {folder}. Make one with `pincite index FOLDER`, or give --store.")
    return Store(folder, settings)
