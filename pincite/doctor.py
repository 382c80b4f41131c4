"""Checks a set-up by using it: each model is really called, with one short input."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import httpx

from pincite.llm import base_url
from pincite.settings import Settings, load_settings, settings_file, store_folder
from pincite.store import Store
from pincite.wiring import gateway_for
from pincite_gateway.embedding.spaces import DEFAULT_SPACE
from pincite_gateway.errors import PinciteError
from pincite_gateway.gateway import Gateway
from pincite_gateway.http.access import is_loopback
from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.settings import Replica
from pincite_gateway.tracing.traces import Trace
from pincite_gateway.types import EmbedRequest
from pincite_indexer.catalog import Catalog
from pincite_indexer.embedding.compatibility import check
from pincite_indexer.embedding.condensing import as_recorded
from pincite_indexer.store_folder import CATALOG


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool
    detail: str


def examine(store: str | None, config: str | None) -> Iterator[Check]:
    try:
        settings = load_settings(config)
        gateway = gateway_for(settings)
    except PinciteError as error:
        yield Check("settings", False, str(error))
        return
    file, folder = settings_file(config), store_folder(store)
    yield Check("settings", True, str(file) if file.exists() else "the defaults; `pincite init` writes a file")
    yield (store_check := _run_check("store", partial(_store, folder)))
    catalog = Catalog(folder) if store_check.ok and (folder / CATALOG).exists() else None
    if settings.milvus.url:
        yield _run_check("milvus", partial(_milvus, settings, folder))
    for alias, replicas in settings.models.items():
        for number, replica in enumerate(replicas):
            yield _run_check(f"model {alias}, replica {number}", partial(_replica, settings, replica))
    if not settings.ask.model:
        yield from _ollama()
    stored = catalog.spaces.all() if catalog else {}
    with closing(gateway):
        for space_id in [*(stored | settings.spaces)] or (
            [] if settings.models.keys() - {settings.ask.model} else [DEFAULT_SPACE]
        ):
            yield _run_check(f"space {space_id}", partial(_space, gateway, space_id, catalog))


def _run_check(name: str, test: Callable[[], str]) -> Check:
    try:
        return Check(name, True, test())
    except PinciteError as error:
        return Check(name, False, str(error))


def _store(folder: Path) -> str:
    if sqlite3.sqlite_version_info < (3, 38):
        raise PinciteError(f"This Python has SQLite {sqlite3.sqlite_version}. Use one with 3.38 or later.")
    if not os.access(next(path for path in (folder, *folder.parents) if path.exists()), os.W_OK):
        raise PinciteError(f"{folder} cannot be written. Choose another with --store.")
    if not (folder / CATALOG).exists():
        return f"none yet; `pincite index FOLDER` makes one at {folder}"
    catalog = Catalog(folder)
    if (verdict := catalog.database.value("PRAGMA quick_check")) != "ok":
        raise PinciteError(f"The catalog is damaged ({verdict}). Restore a backup, or index into a new store.")
    return f"{folder}, with {catalog.documents.count_chunks():,} chunks"


def _ollama() -> Iterator[Check]:
    """Only the list of models is asked for, and only from this machine."""
    with suppress(httpx.HTTPError, httpx.InvalidURL, ValueError, LookupError, TypeError):
        if is_loopback((url := httpx.URL(f"{base_url('ollama')}/models")).host) or url.host == "0.0.0.0":
            listed = httpx.get(url, timeout=1, trust_env=False).json()["data"] or []
            names = [each["id"] for each in listed if "embed" not in each["id"]]
            advice = (
                f"`--llm ollama/{names[0]}` would write answers" if names else "`ollama pull llama3.2` gets a model"
            )
            yield Check("ollama", True, f"it is running here; {advice}")


def _milvus(settings: Settings, folder: Path) -> str:
    with Store(folder, settings) as store:
        summary = store.reader().summary()
        if summary.is_behind:
            raise PinciteError("Milvus lacks the store's latest changes. Run `pincite index`.")
        return f"holds {summary.chunks.total:,} chunks"


def _replica(settings: Settings, replica: Replica) -> str:
    """The settings do not say whether an alias embeds or chats, so the replica passes if it does either."""
    with closing(InProcessGateway(replace(settings, models={"it": (replica,)}))) as gateway:
        relay, trace = gateway.relay(), Trace("doctor")
        try:
            relay.loop.run(relay.embeddings({"model": "it", "input": "hello"}, trace))
        except PinciteError as error:
            body = {"model": "it", "messages": [{"role": "user", "content": "Hi"}], replica.max_tokens_field: 16}
            try:
                relay.loop.run(relay.chat(body, Trace("doctor")))
            except PinciteError as chat_error:
                both = replica.protocol != "local" and str(chat_error) != str(error)
                raise PinciteError(f"For embeddings: {error} For chat: {chat_error}" if both else str(error)) from None
            return f"chats, and does not embed ({error.code})"
    return f"embeds in {trace.summary['dimensions']} dimensions"


def _space(gateway: Gateway, space_id: str, catalog: Catalog | None) -> str:
    space, record = gateway.space(space_id), catalog.spaces.filled().get(space_id) if catalog else None
    space = as_recorded(space, record or space)
    for embedder in space.embedders:
        for role in embedder.roles:
            check(record or space, space, embedder, role)
    gateway.probe(space_id, catalog.spaces.probes(space) if catalog else {})
    if space.embedders_for("query", "text"):
        gateway.embed(EmbedRequest("doctor", space_id, "hello"))
    return f"{space.dimension} dimensions, {space.metric}" + (", and it matches its index" if record else "")
