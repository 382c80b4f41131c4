"""The gateway as the indexer and the retriever see it, whether it runs in their process or in another."""

from collections.abc import Generator, Hashable, Sequence
from typing import Protocol

from pincite_gateway.ruler import Ruler
from pincite_gateway.types import (
    DocumentVectors,
    EmbeddingSpace,
    EmbedRequest,
    EmbedResult,
    Extract,
    Message,
    Probes,
    Relevance,
)


class Gateway(Hashable, Protocol):
    """A method raises `InvalidRequest` for an unknown space or alias, or for an input that the model refuses.

    It raises `Unavailable` if the model cannot be fetched or reached, `SettingsError` if its settings are wrong, and
    `SpaceMismatch` if a remote model no longer matches `probes`, which are the probe vectors that a store saved.
    """

    def capabilities(self) -> list[EmbeddingSpace]:
        """Return every space on offer. A space that cannot be described is logged and left out."""

    def space(self, space_id: str) -> EmbeddingSpace:
        """Return the descriptor of the space `space_id`."""

    def ruler(self, space_id: str) -> Ruler:
        """Return a ruler that counts tokens as the space's document embedder does."""

    def probe(self, space_id: str, known: Probes) -> Probes:
        """Return the probe vectors of the space's remote embedders, after checking those that are already `known`."""

    def embed(self, request: EmbedRequest, probes: Probes | None = None) -> EmbedResult:
        """Return the vector of the query in `request`, with the space and the embedder that made it."""

    def embed_documents(
        self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes | None = None
    ) -> DocumentVectors:
        """Return one vector for each of `inputs`, which are all texts or all image files, and at least one."""

    def rerank(self, query: str, passages: Sequence[str]) -> Relevance:
        """Return the cross-encoder's score for how well each of `passages` answers `query`."""

    def extract(self, question: str, passages: Sequence[str]) -> list[Extract]:
        """Return the words of each of `passages` that the reader model takes for the answer to `question`."""

    def chat(self, alias: str, messages: list[Message]) -> Generator[str]:
        """Yield the reply of the chat model `alias` to `messages`, piece by piece. Closing it cancels the call.

        It raises `Unavailable` if the model refuses, or if its reply is cut off.
        """

    def close(self) -> None:
        """Close the connections, stop the plugins and save the traces."""
