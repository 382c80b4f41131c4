"""A chat call, plain or streamed, with its length capped at policy.max_output_tokens."""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import Any

from pincite_gateway.errors import InputRefused, ProviderDown, ProviderFault
from pincite_gateway.providers import Json
from pincite_gateway.providers.failures import timed_out
from pincite_gateway.relay.replicas import Providers
from pincite_gateway.settings import Replica
from pincite_gateway.tracing.traces import Trace

MAX_REPLY_BYTES = 16 * 2**20
_TOKEN_FIELDS = ("max_tokens", "max_completion_tokens")
SHORT_REPLY_TOKENS = 1000  # This much still fits a window of 4,096 tokens beside the default prompt of an answer.
_WANTS_OTHER_FIELD = re.compile(
    r"(?i)use\W+max_completion_tokens|max_tokens\W+is not supported|unsupported.*max_tokens"
)
_TOO_LONG = re.compile(r"(?i)context|max_(completion_|new_)?tokens|too (long|large|many tokens)|window")


class ChatCall:
    def __init__(self, providers: Providers, body: Json, trace: Trace, max_output_tokens: int) -> None:
        self._providers, self._body, self._trace, self._cap = providers, body, trace, max_output_tokens
        trace.summary = {"messages": len(body["messages"]), "stream": bool(body.get("stream"))}

    async def complete(self, number: int, replica: Replica) -> Json:
        async def attempt(body: Json) -> Json:
            with self._trace.step(number, replica) as step:
                reply = await self._providers[replica].call("chat", body, MAX_REPLY_BYTES)
                if not (completion := self._checked(reply.json))["choices"]:
                    raise ProviderFault("The provider's reply has no choices.")
                step.bill(replica, completion.get("usage"))
                return completion

        return await self._with_limit(replica, attempt)

    async def start_stream(self, number: int, replica: Replica) -> tuple[Json, AsyncGenerator[Json]]:
        async def attempt(body: Json) -> tuple[Json, AsyncGenerator[Json]]:
            events = self._events(number, replica, body)
            return await anext(events), events

        return await self._with_limit(replica, attempt)

    async def _with_limit[Result](self, replica: Replica, attempt: Callable[[Json], Awaitable[Result]]) -> Result:
        """If the caller set no limit on the reply, the gateway adds its own, and so must mend a refusal of it."""
        body = {key: value for key, value in self._body.items() if key not in _TOKEN_FIELDS} | {"model": replica.model}
        asked = {key: min(self._body[key], self._cap) for key in _TOKEN_FIELDS if self._body.get(key)}
        field, limit = replica.max_tokens_field, self._cap
        while True:
            self._trace.summary["max_tokens"] = min(asked.values(), default=limit)
            try:
                return await attempt(body | (asked or {field: limit}))
            except InputRefused as error:
                if not asked and field == "max_tokens" and _WANTS_OTHER_FIELD.search(str(error)):
                    field = "max_completion_tokens"
                elif not asked and limit > SHORT_REPLY_TOKENS and _TOO_LONG.search(str(error)):
                    limit = SHORT_REPLY_TOKENS
                else:
                    raise

    async def _events(self, number: int, replica: Replica, body: Json) -> AsyncGenerator[Json]:
        """Keep-alives and empty events do not count as progress, so a stream of nothing else times out."""
        with self._trace.step(number, replica) as step:
            patience = replica.timeout_seconds
            async with aclosing(self._providers[replica].stream(body)) as events:
                while True:
                    started = time.monotonic()
                    try:
                        async with asyncio.timeout(patience):
                            event = await anext(events)
                    except StopAsyncIteration:
                        break
                    except TimeoutError:
                        raise timed_out() from None
                    step.bill(replica, self._checked(event).get("usage"))
                    patience = (
                        replica.timeout_seconds if _says_something(event) else patience - (time.monotonic() - started)
                    )
                    yield event
            if "finish_reason" not in self._trace.summary:
                raise ProviderDown("The provider's stream ended before its answer did. Try again.")

    def _checked(self, reply: Any) -> Json:
        if not isinstance(reply, dict) or not isinstance(reply.get("choices"), list):
            raise ProviderFault("The provider's reply is not a chat completion.")
        for choice in reply["choices"]:
            if isinstance(choice, dict) and choice.get("finish_reason"):
                self._trace.summary["finish_reason"] = choice["finish_reason"]
        return reply


def _says_something(event: Json) -> bool:
    deltas = (choice.get("delta") for choice in event["choices"] if isinstance(choice, dict))
    return any(value for delta in deltas if isinstance(delta, dict) for key, value in delta.items() if key != "role")
