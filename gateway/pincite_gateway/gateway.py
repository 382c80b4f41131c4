"""The gateway as the indexer and the retriever see it, whether it runs in their process or in another."""

from collections.abc import Generator, Sequence
from typing import Protocol

from pincite_gateway.ruler import Ruler
from pincite_gateway.types import DocumentVectors, EmbeddingSpace, EmbedRequest, EmbedResult, Probes, Relevance


class Gateway(Protocol):
    def capabilities(self) -> list[EmbeddingSpace]:
        """The spaces on offer. One whose model cannot be had is not."""

    def space(self, space_id: str) -> EmbeddingSpace: ...

    def ruler(self, space_id: str) -> Ruler:
        """Measures text as the space's document embedder will."""

    def probe(self, space_id: str, known: Probes) -> Probes:
        """The probes of the space's remote embedders. Those that are `known` are checked."""

    def embed(self, request: EmbedRequest, probes: Probes | None = None) -> EmbedResult: ...

    def embed_documents(
        self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes | None = None
    ) -> DocumentVectors: ...

    def rerank(self, query: str, passages: Sequence[str]) -> Relevance: ...

    def chat(self, alias: str, messages: list[dict[str, str]]) -> Generator[str]:
        """The pieces of a chat model's reply, as they come. Closing it cancels the call."""

    def close(self) -> None: ...
