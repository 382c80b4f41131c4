"""The public Python API."""

from pincite.settings import load_settings, store_folder
from pincite.store import Store
from pincite.wiring import gateway_for
from pincite_gateway.errors import IndexDown, InvalidRequest, PinciteError, SpaceMismatch, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import (
    DOCUMENT_EMBEDDING_MODALITIES,
    EmbedderConfig,
    EmbeddingSpace,
    EmbedRequest,
    EmbedResult,
)
from pincite_indexer.pipeline.indexer import IndexReport
from pincite_indexer.pipeline.status import Status
from pincite_indexer.sources.paths import AnyPath
from pincite_retriever.answer.types import Answer, Citation
from pincite_retriever.browsing import DocumentPage
from pincite_retriever.explain.why import Why
from pincite_retriever.types import Hit, SearchResult

__all__ = [
    "DOCUMENT_EMBEDDING_MODALITIES",
    "Answer",
    "Citation",
    "DocumentPage",
    "EmbedRequest",
    "EmbedResult",
    "EmbedderConfig",
    "EmbeddingSpace",
    "Hit",
    "IndexDown",
    "IndexReport",
    "InvalidRequest",
    "PinciteError",
    "SearchResult",
    "SpaceMismatch",
    "Status",
    "Store",
    "Unavailable",
    "Why",
    "embed",
    "open",
]

_gateways: dict[str, Gateway] = {}


def open(store: AnyPath | None = None, *, config: AnyPath | None = None) -> Store:
    """Open a store, making it if it is new. The defaults are those of the command line."""
    return Store(store_folder(store), load_settings(config))


def embed(request: EmbedRequest, *, config: AnyPath | None = None) -> EmbedResult:
    """Embed a query in the space that it names."""
    settings = load_settings(config)
    # Gateways are kept, so that a model loads once; by their settings, so that an edit takes effect.
    if repr(settings) not in _gateways:
        _gateways[repr(settings)] = gateway_for(settings)
    return _gateways[repr(settings)].embed(request)
