"""Chooses the spaces that a run fills (its plan), and checks all of them before any work starts."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress

from pincite_gateway.embedding.spaces import DEFAULT_IMAGE_SPACE, DEFAULT_SPACE
from pincite_gateway.errors import InvalidRequest, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import DOCUMENT_EMBEDDING_MODALITIES, EmbeddingSpace
from pincite_indexer.catalog import Catalog
from pincite_indexer.embedding.compatibility import check
from pincite_indexer.embedding.condensing import as_recorded, condensed

log = logging.getLogger("pincite")


def make_plan(catalog: Catalog, gateway: Gateway, named: Sequence[str], *, condense: bool) -> list[EmbeddingSpace]:
    """Returns the named spaces, else the store's own, else the default. The space that serves text comes first."""
    records, filled = catalog.spaces.all(), catalog.spaces.filled()
    plan = []
    for space_id in dict.fromkeys(named or records or [DEFAULT_SPACE]):
        try:
            offered = gateway.space(space_id)
            as_new = condensed(offered) if condense else offered
            plan.append(as_recorded(offered, filled.get(space_id, as_new)))
        except Unavailable:
            if space_id not in records:
                raise
            # Reading can go on without the model, and each vector is checked before it is stored.
            plan.append(records[space_id])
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
        with suppress(Unavailable):  # The backlog will retry a provider that is down.
            catalog.spaces.keep_probes(gateway.probe(space.id, catalog.spaces.probes(space)))
    return sorted(plan, key=lambda space: space.id != catalog.spaces.serving_text())


def default_image_space(catalog: Catalog, gateway: Gateway) -> list[EmbeddingSpace]:
    """Adds and returns the default image space, if the store has pictures but no space that embeds them."""
    if not catalog.chunks.has_images() or any("image" in space.lanes for space in catalog.spaces.all().values()):
        return []
    try:
        space = gateway.space(DEFAULT_IMAGE_SPACE)
    except Unavailable as error:
        log.warning("Pictures are left out of space %s. %s", DEFAULT_IMAGE_SPACE, error)
        return []
    catalog.spaces.add(space)
    return [space]


def picture_model_offer(spaces: Iterable[EmbeddingSpace]) -> str | None:
    """A store keeps the picture models that it has, since the default one is a large download."""
    own = {space.id for space in spaces if "image" in space.lanes}
    if not own or not own <= {"clip-vit-b32", "dinov2-small"}:
        return None
    return f"`pincite spaces add {DEFAULT_IMAGE_SPACE}` adds a stronger model for finding pictures by words (813 MB)."
