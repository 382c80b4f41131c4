"""Pincite: search a folder of documents, and see the exact lines that each result came from.

with pincite.open("my-store") as store:
    store.index("docs/")
    hits = store.search("how are refunds handled?").hits
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pincite.api import *  # noqa: F403


def __getattr__(name: str) -> object:
    """The public names are those of `pincite.api`. They load on first use, so that `--help` is instant."""
    if name == "__all__" or not (name.startswith("_") or name in ("api", "cli")):
        api = import_module("pincite.api")
        if name == "__all__" or name in api.__all__:
            return getattr(api, name)
    raise AttributeError(f"module 'pincite' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(import_module("pincite.api").__all__)
