"""Each of the relay's calls is validated, traced, and sent to its alias's replicas in turn."""

from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from pincite_gateway.embedding.aliases import Aliases
from pincite_gateway.embedding.probes import Probe
from pincite_gateway.errors import InvalidRequest, PinciteError
from pincite_gateway.providers import Json
from pincite_gateway.relay.bodies import ChatBody, EmbeddingsBody, validated
from pincite_gateway.relay.chat import ChatCall
from pincite_gateway.relay.embeddings import EmbeddingsCall
from pincite_gateway.relay.loop import Loop
from pincite_gateway.relay.replicas import Providers, with_fallback
from pincite_gateway.settings import Policy
from pincite_gateway.tracing.traces import Trace, Tracer
from pincite_gateway.types import Matrix


class Relay:
    def __init__(self, aliases: Aliases, policy: Policy, tracer: Tracer) -> None:
        self.providers = Providers(aliases)
        self.loop = Loop(self.providers.close)
        self._aliases, self._policy, self._tracer = aliases, policy, tracer

    async def embeddings(self, body: Json, trace: Trace) -> bytes:
        with self._tracer.record(trace):
            trace.model = validated(EmbeddingsBody, body).model
            return (await self._embed(body, trace)).reply()

    async def chat(self, body: Json, trace: Trace) -> Json:
        with self._tracer.record(trace):
            call = self._chat_call(body, trace)
            return await with_fallback(self._aliases.replicas(trace.model), call.complete)

    async def chat_stream(self, body: Json, trace: Trace) -> AsyncGenerator[Json]:
        """A stream falls back only before its first event. After that, the caller has part of one replica's answer."""
        with self._tracer.record(trace):
            call = self._chat_call(body, trace)
            first, events = await with_fallback(self._aliases.replicas(trace.model), call.start_stream)
            async with aclosing(events):
                yield first
                async for event in events:
                    yield event

    def vectors(self, body: Json, trace: Trace, probe: Probe | None) -> Matrix:
        """Embed for the `Encoder`. This method blocks, so it must not be called on the loop's thread."""
        return self.loop.run(self._embed(body, trace, probe)).matrix()

    async def replay(self, old: Json, alias: str | None = None) -> Trace:
        """Send a traced call again, to another alias if one is given. Return the new trace, even if it failed."""
        if old["request"] is None:
            raise InvalidRequest(
                f"Trace {old['id']} is a summary of one of Pincite's own calls. Its text was not kept, so it cannot be "
                "replayed. Only calls to /v1/embeddings and /v1/chat/completions can.",
                code="not_replayable",
            )
        body = old["request"] | ({"model": alias} if alias else {})
        trace = Trace(old["kind"], request=body)
        with suppress(PinciteError):
            if old["kind"] == "embeddings":
                await self.embeddings(body, trace)
            elif body.get("stream"):
                async for _ in self.chat_stream(body, trace):
                    pass
            else:
                await self.chat(body, trace)
        trace.summary["replay_of"] = old["id"]
        return trace

    async def _embed(self, body: Json, trace: Trace, probe: Probe | None = None) -> EmbeddingsCall:
        call = EmbeddingsCall(self.providers, body, trace, self._policy.max_embedding_response_bytes, probe)
        await with_fallback(self._aliases.embedding_replicas(body["model"]), call.finish_on)
        return call

    def _chat_call(self, body: Json, trace: Trace) -> ChatCall:
        trace.model = validated(ChatBody, body).model
        return ChatCall(self.providers, body, trace, self._policy.max_output_tokens)
