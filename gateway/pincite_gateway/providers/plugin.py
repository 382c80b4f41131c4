"""The provider for a plugin, which is a subprocess that speaks JSON lines. See docs/plugins.md."""

import asyncio
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from itertools import count
from pathlib import Path
from typing import Any

import orjson

from pincite_gateway.embedding.aliases import Aliases
from pincite_gateway.errors import InputRefused, PinciteError, ProviderDown, ProviderFault
from pincite_gateway.providers import Json, Method, Reply
from pincite_gateway.providers.failures import MAX_EVENT_BYTES, rate_limited, scrubbed, too_large, unsupported
from pincite_gateway.settings import Replica

PROTOCOL = 1
BASE_ENVIRONMENT = ("PATH", "HOME", "LANG", "LC_ALL", "TMPDIR", "TEMP", "TMP", "SYSTEMROOT", "USERPROFILE")
Inbox = asyncio.Queue[tuple[Json, int] | PinciteError]


class PluginProvider:
    max_batch = 16  # A reply with 16 vectors of 3,072 dimensions still fits in MAX_EVENT_BYTES.

    def __init__(self, replica: Replica, aliases: Aliases) -> None:
        self._replica = replica
        self._folder = aliases.folder
        self._process: _Process | None = None
        self._starting = asyncio.Lock()
        self._ids = count(1)

    async def call(self, method: Method, body: Json, limit: int) -> Reply:
        async with aclosing(self._exchange(method, body)) as messages:
            message, size = await anext(messages)
        if size > limit:
            raise too_large(method)
        return Reply(message.get("result"), size)

    async def stream(self, body: Json) -> AsyncGenerator[Any]:
        async with aclosing(self._exchange("chat", body)) as messages:
            async for message, _ in messages:
                if "event" not in message:
                    return
                yield message["event"]

    async def close(self) -> None:
        if self._process:
            await self._process.stop()

    async def _exchange(self, method: Method, body: Json) -> AsyncGenerator[tuple[Json, int]]:
        process = self._process
        if not (process and process.alive):
            # The start is shielded, so that a caller who leaves does not abandon a half-started process.
            process = await asyncio.shield(self._restart())
        if method not in process.capabilities:
            raise unsupported(method)
        call_id, answered = next(self._ids), False
        inbox = process.inboxes[call_id] = Inbox()
        try:
            process.send({"id": call_id, "method": method, "body": body})
            while True:
                received = await asyncio.wait_for(inbox.get(), self._replica.timeout_seconds)
                if isinstance(received, PinciteError):
                    raise received
                answered = "event" not in received[0]
                if received[0].get("error"):
                    raise self._failure(received[0]["error"])
                yield received
        except TimeoutError:
            await process.stop()
            raise ProviderDown("The plugin did not answer in time. Try again, or raise its timeout_seconds.") from None
        finally:
            del process.inboxes[call_id]
            if not answered and "cancel" in process.capabilities:
                process.send({"cancel": call_id})

    async def _restart(self) -> _Process:
        async with self._starting:
            if not (self._process and self._process.alive):
                self._process = await _start(self._replica, self._folder)
            return self._process

    def _failure(self, error: Any) -> PinciteError:
        details = error if isinstance(error, dict) else {"message": error}
        message = f"The plugin says: {scrubbed(details.get('message'), map(os.environ.get, self._replica.env))}"
        match details.get("code"):
            case "unavailable":
                return ProviderDown(message)
            case "rate_limited":
                return rate_limited(message)
            case "invalid_request":
                return InputRefused(message)
        return ProviderFault(message, code="provider_rejected")


class _Process:
    """A running plugin's replies are delivered by call ID, so that a late reply reaches no other caller."""

    def __init__(self, child: asyncio.subprocess.Process, capabilities: list[str]) -> None:
        self._child = child
        self.capabilities = capabilities
        self.inboxes: dict[int, Inbox] = {}
        self.alive = True
        self._reader = asyncio.create_task(self._deliver())

    def send(self, message: Json) -> None:
        if self.alive and self._child.stdin and not self._child.stdin.is_closing():
            self._child.stdin.write(orjson.dumps(message, option=orjson.OPT_APPEND_NEWLINE))

    async def stop(self) -> None:
        self.alive = False
        with suppress(ProcessLookupError):
            self._child.kill()
        await asyncio.wait([self._reader], timeout=2)
        if self._reader.cancelled():  # A cancelled reader has not waited for the process to exit.
            await _kill(self._child)

    async def _deliver(self) -> None:
        try:
            while True:
                message, size = await _receive(self._child)
                if isinstance(message.get("id"), int) and (inbox := self.inboxes.get(message["id"])):
                    inbox.put_nowait((message, size))
        except PinciteError as error:
            self.alive = False
            for inbox in self.inboxes.values():
                inbox.put_nowait(type(error)(str(error), code=error.code))
            await _kill(self._child)


async def _start(replica: Replica, folder: Path) -> _Process:
    try:
        child = await asyncio.create_subprocess_exec(
            *replica.command,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            cwd=folder,
            env={name: os.environ[name] for name in (*BASE_ENVIRONMENT, *replica.env) if name in os.environ},
            limit=MAX_EVENT_BYTES,
            start_new_session=True,  # Ctrl-C must not kill the plugin while the server finishes its open calls.
        )
    except OSError as error:
        raise ProviderDown(f"The plugin cannot be started: {error.strerror}. Check its `command`.") from None
    try:
        hello, _ = await asyncio.wait_for(_receive(child), replica.timeout_seconds)
        if hello.get("protocol") != PROTOCOL or not isinstance(hello.get("capabilities"), list):
            raise ProviderFault(f'The plugin must first say {{"protocol": {PROTOCOL}, "capabilities": [...]}}.')
    except (TimeoutError, PinciteError) as error:
        await _kill(child)
        if isinstance(error, PinciteError):
            raise
        raise ProviderDown("The plugin did not write its first line in time. Check that it flushes stdout.") from None
    return _Process(child, hello["capabilities"])


async def _receive(child: asyncio.subprocess.Process) -> tuple[Json, int]:
    assert child.stdout
    try:
        line = await child.stdout.readuntil()
    except asyncio.IncompleteReadError:
        raise ProviderDown("The plugin exited. What it wrote to stderr is in the gateway's log.") from None
    except asyncio.LimitOverrunError:
        too_long = "The plugin sent an event of over 1 MiB. Lower its max_batch."
        raise ProviderFault(too_long, code="plugin_event_too_large") from None
    with suppress(ValueError):
        if isinstance(message := orjson.loads(line), dict):
            return message, len(line)
    raise ProviderFault("The plugin wrote a line that is not a JSON object. It must log to stderr, not stdout.")


async def _kill(child: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    with suppress(TimeoutError):
        await asyncio.wait_for(child.communicate(), 1)  # asyncio reaps a process only once its pipes are empty.
