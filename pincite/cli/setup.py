"""These commands get a machine ready: they write the settings, fetch the models, and check both."""

import sys
from pathlib import Path

import click

from pincite.cli.common import command, given, open_gateway, store_options
from pincite.cli.terminal import print_json, say, warn
from pincite_gateway.errors import PinciteError, Unavailable


@store_options
@click.command()
def init() -> None:
    """Write a settings file with every option explained."""
    from pincite.settings import settings_file

    file = settings_file(given("config"))
    try:
        with file.open("xb") as new:
            new.write((Path(__file__).parent.parent / "template.toml").read_bytes())
    except OSError as error:
        raise PinciteError(f"Cannot write {file}: {error.strerror}. Name another file with --config.") from None
    say(f"Wrote {file}. Edit it, then run `pincite doctor`.")


@command
@click.argument("aliases", metavar="[MODEL]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every local model, built-in or configured.")
def fetch(aliases: tuple[str, ...], everything: bool, json: bool) -> None:
    """Download models ahead, for a machine with no network.

    With no MODEL, fetch the default model, the reranker, the reader, and the local models in the settings.
    """
    from pincite.settings import load_settings
    from pincite_gateway.embedding.aliases import NOT_EMBEDDERS
    from pincite_gateway.embedding.spaces import DEFAULT_SPACE
    from pincite_gateway.engine.files import cache_folder

    gateway = open_gateway()
    defaults = [DEFAULT_SPACE, *NOT_EMBEDDERS, *load_settings(given("config")).models]
    wanted = gateway.aliases.all() if everything else aliases or defaults
    local = {alias: first for alias in wanted if (first := gateway.aliases.replicas(alias)[0]).protocol == "local"}
    fetched, failed = [], {}
    for alias, replica in local.items():
        model = gateway.aliases.local_model(replica)
        try:
            for modality in model.modalities:
                model.load(modality)
            fetched.append(alias)
        except Unavailable as error:  # The other models are fetched all the same.
            failed[alias] = str(error)
    if failed and not fetched:
        raise Unavailable(" ".join(failed.values()))
    warn(failed.values())
    folder = cache_folder().parent.parent
    if json:
        print_json({"fetched": fetched, "failed": failed, "folder": str(folder)})
    else:
        say(f"Ready: {', '.join(fetched) or 'nothing needs fetching'}.")
        say(f"To use them on another machine, copy {folder} there and point HF_HOME at the copy.")
    sys.exit(3 if failed else 0)


@command
def doctor(json: bool) -> None:
    """Check the settings, the store, and each model that they name."""
    from pincite.doctor import examine

    checks = list(examine(given("store"), given("config")))
    healthy = all(check.ok for check in checks)
    if json:
        print_json({"ok": healthy, "checks": checks})
    else:
        for check in checks:
            say(f"{'ok  ' if check.ok else 'FAIL'}  {check.name}: {check.detail}", None if check.ok else "red")
    sys.exit(not healthy)
