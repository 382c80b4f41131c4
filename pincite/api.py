"""The public Python API."""

from pincite.parsing import parse
from pincite.settings import load_settings, store_folder, with_instructions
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
from pincite_indexer.readers.blocks import Block, Parsed
from pincite_indexer.sources.paths import AnyPath
from pincite_retriever.answer.own_model import PromptContext, Verdict
from pincite_retriever.answer.types import Answer, Citation
from pincite_retriever.browsing import DocumentPage
from pincite_retriever.listing import DocumentInfo, DocumentList
from pincite_retriever.types import Hit, SearchResult
from pincite_retriever.why import Why

__all__ = [
    "DOCUMENT_EMBEDDING_MODALITIES",
    "Answer",
    "Block",
    "Citation",
    "DocumentInfo",
    "DocumentList",
    "DocumentPage",
    "EmbedRequest",
    "EmbedResult",
    "EmbedderConfig",
    "EmbeddingSpace",
    "Hit",
    "IndexDown",
    "IndexReport",
    "InvalidRequest",
    "Parsed",
    "PinciteError",
    "PromptContext",
    "SearchResult",
    "SpaceMismatch",
    "Status",
    "Store",
    "Unavailable",
    "Verdict",
    "Why",
    "embed",
    "open",
    "parse",
]

_gateways: dict[str, Gateway] = {}


def open(
    store: AnyPath | None = None,
    *,
    config: AnyPath | None = None,
    llm: str | None = None,
    instructions: str | None = None,
) -> Store:
    """Return the store in the folder `store`, which is made if it is new, with the settings in the file `config`.

    `llm` names a chat model to write the answers, such as "ollama/llama3.2", and `instructions` replace its prompt's.
    The defaults are those of the command line. It raises a `PinciteError` if the store or the settings cannot be read.
    """
    return Store(store_folder(store), with_instructions(load_settings(config, llm), instructions))


def embed(request: EmbedRequest, *, config: AnyPath | None = None) -> EmbedResult:
    """Return the vector of the request's text or image, with its space. `config` is the settings file.

    It raises `InvalidRequest` if the space cannot take the input, and `Unavailable` if its model cannot be run.
    """
    settings = load_settings(config)
    # A gateway is kept so that its models load once. It is looked up by its settings, so that an edit takes effect.
    if repr(settings) not in _gateways:
        _gateways[repr(settings)] = gateway_for(settings)
    return _gateways[repr(settings)].embed(request)
