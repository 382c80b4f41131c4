"""The plan: which spaces a run fills. It is checked whole before any work starts."""

import logging
from collections.abc import Sequence
from contextlib import suppress

from pincite_gateway.embedding.spaces import DEFAULT_IMAGE_SPACES, DEFAULT_SPACE
from pincite_gateway.errors import InvalidRequest, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import DOCUMENT_EMBEDDING_MODALITIES, EmbeddingSpace
from pincite_indexer.catalog import Catalog
from pincite_indexer.embedding.compatibility import check

log = logging.getLogger("pincite")


def make_plan(catalog: Catalog, gateway: Gateway, named: Sequence[str]) -> list[EmbeddingSpace]:
    """The named spaces, else those that the store has, else the default. The one that serves text is first."""
    records, filled = catalog.spaces.all(), catalog.spaces.filled()
    plan = []
    for space_id in dict.fromkeys(named or records or [DEFAULT_SPACE]):
        try:
            plan.append(gateway.space(space_id))
        except Unavailable:
            if space_id not in records:
                raise
            plan.append(records[space_id])  # reading need not wait for it, and each write is checked anyway
    for space in plan:
        if space.document_lane is None:
            raise InvalidRequest(
                f"Space {space.id!r} embeds documents as neither {' nor '.join(DOCUMENT_EMBEDDING_MODALITIES)}. "
                'Give one of its embedders the role "document", or choose another space.',
                code="no_document_lane",
            )
        for lane in space.lanes:
            check(filled.get(space.id, space), space, space.embedder("document", lane), "document")
    for space in plan:
        with suppress(Unavailable):  # a provider that is down is the backlog's to wait for
            catalog.spaces.keep_probes(gateway.probe(space.id, catalog.spaces.probes(space)))
    return sorted(plan, key=lambda space: space.id != catalog.spaces.serving_text())


def image_spaces(catalog: Catalog, gateway: Gateway) -> list[EmbeddingSpace]:
    """The default spaces for pictures. A store gains them when it meets its first, unless it has one already."""
    if not catalog.chunks.has_images() or any("image" in space.lanes for space in catalog.spaces.all().values()):
        return []
    spaces = []
    for space_id in DEFAULT_IMAGE_SPACES:
        try:
            spaces.append(gateway.space(space_id))
            catalog.spaces.add(spaces[-1])
        except Unavailable as error:
            log.warning("Pictures are left out of space %s. %s", space_id, error)
    return spaces
