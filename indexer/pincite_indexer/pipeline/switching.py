"""Changing which model serves. A new space is filled beside the old one, so the change itself is one row."""

from pincite_gateway.errors import InvalidRequest
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.backends import Backend
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.embedding.compatibility import check
from pincite_indexer.pipeline.lock import write_lock
from pincite_indexer.progress import counted


def use(backend: Backend, gateway: Gateway, space_id: str) -> str | None:
    """Returns the space that served before, which `use` can go back to."""
    catalog = backend.catalog
    with write_lock(backend):
        record, before = _record(backend, space_id), catalog.spaces.serving_text()
        if "text" not in record.lanes:
            raise InvalidRequest(f"Space {space_id!r} holds no text. Every image space serves as soon as it is ready.")
        offered = gateway.space(space_id)
        check(record, offered, offered.embedder("query", "text"), "query")
        if owed := sum(map(catalog.embeddings.count_owed, Lane.all_of(record))):
            raise InvalidRequest(
                f"Space {space_id!r} still lacks {counted(owed, 'vector')}. Run `pincite spaces add {space_id}` first.",
                code="space_incomplete",
            )
        backend.save()  # so that the first search in it has nothing to build
        catalog.spaces.serve_text(space_id)
        backend.save()
    return before


def drop(backend: Backend, space_id: str) -> None:
    catalog = backend.catalog
    with write_lock(backend):
        _record(backend, space_id)
        if space_id == catalog.spaces.serving_text() and space_id in catalog.spaces.filled():
            raise InvalidRequest(
                f"Space {space_id!r} serves searches. Move them to another with `pincite spaces use` first."
            )
        catalog.spaces.drop(space_id)
        catalog.embeddings.drop_unused()
        catalog.database.reclaim()
        backend.save()


def _record(backend: Backend, space_id: str) -> EmbeddingSpace:
    if (record := backend.catalog.spaces.all().get(space_id)) is None:
        raise InvalidRequest(
            f"This store has no space {space_id!r}. `pincite spaces add` fills one.", code="space_not_found"
        )
    return record
