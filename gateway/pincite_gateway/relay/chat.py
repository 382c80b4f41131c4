"""A chat call, plain or streamed, with its length capped at policy.max_output_tokens."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Any

from pincite_gateway.errors import ProviderDown, ProviderFault
from pincite_gateway.providers import Json
from pincite_gateway.relay.replicas import Providers
from pincite_gateway.settings import Replica
from pincite_gateway.tracing.traces import Trace

MAX_REPLY_BYTES = 16 * 2**20
_TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")


class ChatCall:
    def __init__(self, providers: Providers, body: Json, trace: Trace, max_output_tokens: int) -> None:
        self._providers, self._body, self._trace, self._cap = providers, body, trace, max_output_tokens
        trace.summary = {"messages": len(body["messages"]), "stream": bool(body.get("stream"))}

    async def complete(self, number: int, replica: Replica) -> Json:
        with self._trace.step(number, replica) as step:
            reply = await self._providers[replica].call("chat", self._body_for(replica), MAX_REPLY_BYTES)
            if not (completion := self._checked(reply.json))["choices"]:
                raise ProviderFault("The provider's reply has no choices.")
            step.bill(replica, completion.get("usage"))
            return completion

    async def start_stream(self, number: int, replica: Replica) -> tuple[Json, AsyncGenerator[Json]]:
        events = self._events(number, replica)
        return await anext(events), events

    async def _events(self, number: int, replica: Replica) -> AsyncGenerator[Json]:
        with self._trace.step(number, replica) as step:
            async with aclosing(self._providers[replica].stream(self._body_for(replica))) as events:
                async for event in events:
                    step.bill(replica, self._checked(event).get("usage"))
                    yield event
            if "finish_reason" not in self._trace.summary:
                raise ProviderDown("The provider's stream ended before its answer did. Try again.")

    def _body_for(self, replica: Replica) -> Json:
        body = {key: value for key, value in self._body.items() if key not in _TOKEN_FIELDS}
        asked = {key: min(self._body[key], self._cap) for key in _TOKEN_FIELDS if self._body.get(key)}
        limits = asked or {replica.max_tokens_field: self._cap}
        self._trace.summary["max_tokens"] = min(limits.values())
        return body | limits | {"model": replica.model}

    def _checked(self, reply: Any) -> Json:
        if not isinstance(reply, dict) or not isinstance(reply.get("choices"), list):
            raise ProviderFault("The provider's reply is not a chat completion.")
        for choice in reply["choices"]:
            if isinstance(choice, dict) and choice.get("finish_reason"):
                self._trace.summary["finish_reason"] = choice["finish_reason"]
        return reply
