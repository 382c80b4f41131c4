"""The gateway, as the indexer and the retriever see it."""

import logging
from collections.abc import Sequence

from pincite_gateway.embedders import QueryEmbedder, embed_documents, ruler_for
from pincite_gateway.errors import Unavailable
from pincite_gateway.ruler import Ruler
from pincite_gateway.settings import GatewaySettings
from pincite_gateway.spaces import Spaces
from pincite_gateway.types import DocumentVectors, EmbeddingSpace, EmbedRequest, EmbedResult

log = logging.getLogger("pincite")


class Gateway:
    def __init__(self, settings: GatewaySettings) -> None:
        self._spaces = Spaces(settings)
        self._queries = QueryEmbedder(self._spaces)

    def capabilities(self) -> list[EmbeddingSpace]:
        """The spaces on offer. One whose model cannot be had is not."""
        offered = []
        for space_id in self._spaces.ids():
            try:
                offered.append(self._spaces[space_id])
            except Unavailable as error:
                log.warning("%s", error)
        return offered

    def space(self, space_id: str) -> EmbeddingSpace:
        return self._spaces[space_id]

    def embed(self, request: EmbedRequest) -> EmbedResult:
        return self._queries.embed(request)

    def embed_documents(self, space_id: str, inputs: Sequence[str] | Sequence[bytes]) -> DocumentVectors:
        return embed_documents(self._spaces, space_id, inputs)

    def ruler(self, space_id: str) -> Ruler:
        """Measures text as the space's document embedder will."""
        space = self._spaces[space_id]
        return ruler_for(self._spaces, space, space.embedder("document", "text"), "document")
