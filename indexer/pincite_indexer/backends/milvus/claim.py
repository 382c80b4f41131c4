"""Decides which store owns the collections. Only the owner writes to them, and rebuilds them if they have diverged."""

import uuid
from pathlib import Path

from pincite_gateway.errors import StoreError
from pincite_indexer.backends.milvus import records, schemas
from pincite_indexer.backends.milvus.records import State
from pincite_indexer.backends.milvus.schemas import CHUNKS, PAGES, RECORDS
from pincite_indexer.backends.milvus.server import Server
from pincite_indexer.catalog import Catalog


def claim(server: Server, catalog: Catalog) -> tuple[State, set[str]]:
    """Create the collections that the catalog needs. Return their state, and the names of any that are not needed."""
    database, names = catalog.database, server.names()
    if not latest_version(catalog):
        database.script(f"BEGIN; {Path(__file__).with_name('outbox.sql').read_text('utf-8')} COMMIT")
    state, layouts = own_state(server, catalog, names), schemas.layouts(list(catalog.spaces.all().values()))
    made = {CHUNKS, PAGES, RECORDS, *(layouts.keys() & state.vectors if state else ())}
    known_marks = ["", *(database.setting("milvus") or "").split()]
    known = state and state.store == database.identity and state.mark in known_marks
    if not (known and made <= {*names}):
        for name in names:
            server.drop(name)
        state, made, names = None, set(), []
    for name, layout in layouts.items():
        if name not in made:
            server.create(name, *layout)
    if state is None:
        state = State(database.identity, uuid.uuid4().hex, removals=database.watermark().removals)
        records.write_state(server, state)
    return state, {*names} - layouts.keys()


def own_state(server: Server, catalog: Catalog, names: list[str]) -> State | None:
    """Read the collections' state, and raise if they belong to another store, which must never be overwritten."""
    state = records.read_state(server, "Strong") if RECORDS in names else None
    if state and not is_ours(state, catalog):
        raise not_ours(server, catalog)
    return state


def is_ours(state: State, catalog: Catalog) -> bool:
    """A backup is a store of its own, unless it has been restored in place of the store that it is a copy of."""
    is_restored = (state.store, state.folder) == (catalog.database.setting("copy_of"), str(catalog.folder))
    return state.store == catalog.database.identity or is_restored


def follows(state: State, catalog: Catalog) -> bool:
    """Whether the collections are not ahead of the catalog. They are ahead after an older catalog is restored."""
    database = catalog.database
    return (
        state.store == database.identity
        and state.version <= latest_version(catalog)
        and state.embeddings <= database.watermark().embeddings
    )


def not_ours(server: Server, catalog: Catalog) -> StoreError:
    return StoreError(
        f"Milvus's collections {server.prefix}* follow another store than {catalog.folder}. Make changes through "
        "that store, or give this one a milvus.prefix of its own. If that store is gone, drop its collections.",
        status=409,
        code="not_the_indexer",
    )


def latest_version(catalog: Catalog) -> int:
    return int(catalog.database.value("SELECT seq FROM sqlite_sequence WHERE name = 'outbox'") or 0)
