"""Chooses the gateway, the back end and the workers that the settings ask for."""

import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pincite.settings import Settings
from pincite_gateway.errors import SettingsError
from pincite_gateway.gateway import Gateway
from pincite_gateway.in_process import InProcessGateway

if TYPE_CHECKING:
    from pincite_indexer.backends import Backend
    from pincite_indexer.workers import Workers


def gateway_for(settings: Settings, store: Path | None = None) -> Gateway:
    if not (urls := settings.gateway.url):
        return InProcessGateway(settings, store)
    from pincite_gateway.remote import RemoteGateway

    api_key = os.environ.get(settings.gateway.api_key_env)
    return RemoteGateway(urls.split(",") if isinstance(urls, str) else urls, api_key)


def backend_for(settings: Settings, store: Path) -> Backend:
    if not (milvus := settings.milvus).url:
        from pincite_indexer.backends.embedded.backend import EmbeddedBackend

        return EmbeddedBackend(store)
    if not re.fullmatch(r"https?://[^\s@]+", milvus.url):
        raise SettingsError("milvus.url must look like http://127.0.0.1:19530. A password goes in MILVUS_TOKEN.")
    if len(milvus.prefix) > 150 or not re.fullmatch(r"[A-Za-z](?:_?[A-Za-z0-9])*", milvus.prefix):
        raise SettingsError("milvus.prefix must be a letter, then letters, digits and single underscores: team_docs.")
    need("pymilvus", extra="milvus")
    from pincite_indexer.backends.milvus.backend import MilvusBackend

    return MilvusBackend(store, milvus.url, os.environ.get(milvus.token_env, ""), milvus.prefix)


@contextmanager
def workers_for(settings: Settings, gateway: Gateway, ray: str | None) -> Iterator[Workers]:
    if not ray:
        from pincite_indexer.workers.local import LocalWorkers

        yield LocalWorkers(gateway)
        return
    need("ray", extra="ray")
    from pincite_indexer.workers.cluster import RayWorkers

    with closing(RayWorkers(ray, gateway, settings)) as workers:
        yield workers


def need(module: str, *, extra: str) -> None:
    if not find_spec(module):
        raise SettingsError(f"""This needs the `{extra}` extra. In Pincite's folder, run: pip install ".[{extra}]\"""")
