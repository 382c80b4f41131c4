"""A chat call, plain or streamed, under the output-token policy."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from pincite_gateway.errors import ProviderDown, ProviderFault
from pincite_gateway.providers import Json
from pincite_gateway.relay.replicas import Providers, with_fallback
from pincite_gateway.settings import Replica
from pincite_gateway.tracing.traces import Trace

MAX_REPLY_BYTES = 16 * 2**20
_TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")


class ChatCall:
    def __init__(self, providers: Providers, body: Json, trace: Trace, max_output_tokens: int) -> None:
        self._providers, self._body, self._trace, self._cap = providers, body, trace, max_output_tokens
        trace.summary = {"messages": len(body["messages"]), "stream": bool(body.get("stream"))}

    async def complete(self, replicas: tuple[Replica, ...]) -> Json:
        async def attempt(number: int, replica: Replica) -> Json:
            with self._trace.step(number, replica) as step:
                reply, _, _ = await self._providers[replica].call("chat", self._body_for(replica), MAX_REPLY_BYTES)
                if not self._noted(reply)["choices"]:
                    raise ProviderFault("The provider's reply has no choices.")
                step.bill(replica, reply.get("usage"))
                return dict(reply)

        return await with_fallback(replicas, attempt)

    async def stream(self, replicas: tuple[Replica, ...]) -> AsyncGenerator[Json]:
        """It falls back only until the first event: after that, the caller has part of one replica's answer."""

        async def attempt(number: int, replica: Replica) -> tuple[Json, AsyncGenerator[Json]]:
            events = self._events(number, replica)
            return await anext(events), events

        first, events = await with_fallback(replicas, attempt)
        async with aclosing(events):
            yield first
            async for event in events:
                yield event

    async def _events(self, number: int, replica: Replica) -> AsyncGenerator[Json]:
        with self._trace.step(number, replica) as step:
            async with aclosing(self._providers[replica].stream(self._body_for(replica))) as events:
                async for event in events:
                    step.bill(replica, self._noted(event).get("usage"))
                    yield event
            if "finish_reason" not in self._trace.summary:
                raise ProviderDown("The provider's stream ended before its answer did.")

    def _body_for(self, replica: Replica) -> Json:
        body = {key: value for key, value in self._body.items() if key not in _TOKEN_FIELDS}
        asked = {key: min(self._body[key], self._cap) for key in _TOKEN_FIELDS if self._body.get(key)}
        limits = asked or {replica.max_tokens_field: self._cap}
        self._trace.summary["max_tokens"] = min(limits.values())
        return body | limits | {"model": replica.model}

    def _noted(self, reply: Any) -> Json:
        if not isinstance(reply, dict) or not isinstance(reply.get("choices"), list):
            raise ProviderFault("The provider's reply is not a chat completion.")
        for choice in reply["choices"]:
            if isinstance(choice, dict) and choice.get("finish_reason"):
                self._trace.summary["finish_reason"] = choice["finish_reason"]
        return reply
