"""The plan: which spaces a run fills. It is checked whole before any work starts."""

from collections.abc import Sequence

from pincite_gateway.errors import InvalidRequest
from pincite_gateway.gateway import Gateway
from pincite_gateway.spaces import DEFAULT_SPACE
from pincite_gateway.types import DOCUMENT_EMBEDDING_MODALITIES, EmbeddingSpace
from pincite_indexer.catalog import Catalog
from pincite_indexer.compatibility import check


def make_plan(catalog: Catalog, gateway: Gateway, named: Sequence[str]) -> list[EmbeddingSpace]:
    """The named spaces, else those that the store has, else the default. The one that serves text is first."""
    records = catalog.spaces.all()
    plan = [gateway.space(space_id) for space_id in dict.fromkeys(named or records or [DEFAULT_SPACE])]
    for space in plan:
        if space.document_lane is None:
            raise InvalidRequest(
                f"Space {space.id!r} embeds documents as neither {' nor '.join(DOCUMENT_EMBEDDING_MODALITIES)}. "
                'Give one of its embedders the role "document", or choose another space.',
                code="no_document_lane",
            )
        for lane in space.lanes:
            check(records.get(space.id, space), space, space.embedder("document", lane), "document")
    return sorted(plan, key=lambda space: space.id != catalog.spaces.serving_text())
