"""Switches the space that serves text queries. The new space is filled first, so the switch changes only one row."""

from pincite_gateway.errors import InvalidRequest
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.backends import Backend
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.embedding.compatibility import check
from pincite_indexer.pipeline.lock import write_lock
from pincite_indexer.progress import counted


def use(backend: Backend, gateway: Gateway, space_id: str) -> str | None:
    """Make a complete space serve text queries, and return the ID of the space that served before."""
    catalog = backend.catalog
    with write_lock(backend):
        stored, before = _stored_space(backend, space_id), catalog.spaces.serving_text()
        if "text" not in stored.lanes:
            raise InvalidRequest(f"Space {space_id!r} holds no text. Every image space serves as soon as it is ready.")
        offered = gateway.space(space_id)
        check(stored, offered, offered.embedder("query", "text"), "query")
        if owed := sum(map(catalog.embeddings.count_owed, Lane.all_of(stored))):
            raise InvalidRequest(
                f"Space {space_id!r} still lacks {counted(owed, 'vector')}. Run `pincite spaces add {space_id}` first.",
                code="space_incomplete",
            )
        backend.save()  # Saving the index now spares the first search from building it.
        catalog.spaces.serve_text(space_id)
        backend.save()
    return before


def drop(backend: Backend, space_id: str) -> None:
    catalog = backend.catalog
    with write_lock(backend):
        _stored_space(backend, space_id)
        if space_id == catalog.spaces.serving_text() and space_id in catalog.spaces.filled():
            raise InvalidRequest(
                f"Space {space_id!r} serves searches. Move them to another with `pincite spaces use` first."
            )
        catalog.spaces.drop(space_id)
        catalog.embeddings.drop_unused()
        catalog.database.reclaim()
        backend.save()


def _stored_space(backend: Backend, space_id: str) -> EmbeddingSpace:
    if (stored := backend.catalog.spaces.all().get(space_id)) is None:
        message = f"This store has no space {space_id!r}. `pincite spaces add` fills one."
        raise InvalidRequest(message, code="space_not_found")
    return stored
