"""The `Gateway` in this process. NumPy and the relay are slow to import, so they load on first use."""

import logging
import threading
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from pincite_gateway.embedding.aliases import READER, RERANKER, Aliases
from pincite_gateway.embedding.extract import extract
from pincite_gateway.embedding.query import QueryEmbedder
from pincite_gateway.embedding.rerank import rerank
from pincite_gateway.embedding.spaces import Spaces
from pincite_gateway.errors import PinciteError, SettingsError
from pincite_gateway.providers import PROVIDERS
from pincite_gateway.providers.chat import answer_request, text_of
from pincite_gateway.ruler import Ruler
from pincite_gateway.settings import GatewaySettings
from pincite_gateway.tracing.log import TraceLog
from pincite_gateway.tracing.traces import Trace, Tracer
from pincite_gateway.types import (
    DocumentVectors,
    EmbedderConfig,
    EmbeddingSpace,
    EmbedRequest,
    EmbedResult,
    Extract,
    Message,
    Probes,
    Relevance,
    modality_of,
)

if TYPE_CHECKING:
    from pincite_gateway.embedding.encoder import Encoder
    from pincite_gateway.relay.relay import Relay

log = logging.getLogger("pincite")


class InProcessGateway:
    def __init__(self, settings: GatewaySettings, store: Path | None = None) -> None:
        """Traces are kept in the folder `store`, or not at all if it is None."""
        for protocol in {each.protocol for replicas in settings.models.values() for each in replicas} - set(PROVIDERS):
            raise SettingsError(
                f"There is no protocol {protocol!r}. In the settings, use one of {', '.join(PROVIDERS)}."
            )
        self.policy = settings.policy
        self.aliases = Aliases(settings)
        self.spaces = Spaces(settings.spaces, self.aliases)
        self.tracer = Tracer()
        self.traces = TraceLog((store or Path()) / "traces.sqlite", self.policy.trace_retention_days)
        if store:
            self.tracer.listeners.append(self.traces.add)
        self._relay: Relay | None = None
        self._lock = threading.Lock()

    def relay(self) -> Relay:
        with self._lock:
            if self._relay is None:
                from pincite_gateway.relay.relay import Relay

                self._relay = Relay(self.aliases, self.policy, self.tracer)
            return self._relay

    def capabilities(self) -> list[EmbeddingSpace]:
        offered = []
        for space_id in self.spaces.ids():
            try:
                offered.append(self.spaces[space_id])
            except PinciteError as error:
                log.warning("Space %s is not on offer. %s", space_id, error)
        return offered

    def space(self, space_id: str) -> EmbeddingSpace:
        return self.spaces[space_id]

    def ruler(self, space_id: str) -> Ruler:
        space = self.spaces[space_id]
        return self.spaces.ruler(space, space.embedder("document", "text"), "document")

    def probe(self, space_id: str, known: Probes) -> Probes:
        space = self.spaces[space_id]
        remote = [each for each in space.embedders if self.spaces.source(space, each)[1].protocol != "local"]
        encoders = {each.fingerprint: self._encoder(space, each) for each in remote}
        return {key: encoder.probe(known.get(key)) for key, encoder in encoders.items()}

    def embed(self, request: EmbedRequest, probes: Probes | None = None) -> EmbedResult:
        return QueryEmbedder(self.spaces, self._encoder).embed(request, probes or {})

    def embed_documents(
        self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes | None = None
    ) -> DocumentVectors:
        space = self.spaces[space_id]
        embedder = space.embedder("document", modality_of(inputs[0]))
        return DocumentVectors(space, embedder, self._encoder(space, embedder).encode("document", inputs, probes or {}))

    def rerank(self, query: str, passages: Sequence[str]) -> Relevance:
        with self.tracer.record(Trace("rerank", RERANKER, summary={"count": len(passages)})):
            return rerank(self.aliases, query, passages)

    def extract(self, question: str, passages: Sequence[str]) -> list[Extract]:
        with self.tracer.record(Trace("extract", READER, summary={"count": len(passages)})):
            return extract(self.aliases, question, passages)

    def chat(self, alias: str, messages: list[Message]) -> Generator[str]:
        relay = self.relay()
        for event in relay.loop.iterate(relay.chat_stream(answer_request(alias, messages), Trace("answer"))):
            yield from text_of(event)

    def close(self) -> None:
        if self._relay:
            self._relay.loop.close()
        self.traces.close()

    def _encoder(self, space: EmbeddingSpace, embedder: EmbedderConfig) -> Encoder:
        from pincite_gateway.embedding.encoder import Encoder

        return Encoder(self.spaces, space, embedder, self.tracer, lambda *call: self.relay().vectors(*call))
