"""The one event loop that providers live on, and the way to reach it from ordinary code."""

import asyncio
import atexit
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import suppress
from typing import Any, TypeVar

Result = TypeVar("Result")


class Loop:
    """In a server it is the server's own. Elsewhere it has a thread, so it works inside a notebook's loop too."""

    def __init__(self, clean_up: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._clean_up = clean_up
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def use_running_loop(self) -> None:
        self.close()
        self._loop = asyncio.get_running_loop()

    def run(self, work: Coroutine[Any, Any, Result]) -> Result:
        with self._lock:
            if self._loop is None or self._loop.is_closed():
                self._loop = asyncio.new_event_loop()
                self._thread = threading.Thread(target=self._loop.run_forever, name="pincite-relay", daemon=True)
                self._thread.start()
                atexit.register(self.close)
            future = asyncio.run_coroutine_threadsafe(work, self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    def each(self, events: AsyncGenerator[Result]) -> Generator[Result]:
        async def take() -> list[Result]:
            async for event in events:
                return [event]
            return []

        try:
            while taken := self.run(take()):
                yield taken[0]
        finally:
            closing = self._close_quietly(events)
            if self._loop and not self._loop.is_closed():
                asyncio.run_coroutine_threadsafe(closing, self._loop)  # not awaited: this may be the loop's thread
            else:
                closing.close()

    @staticmethod
    async def _close_quietly(events: AsyncGenerator[Any]) -> None:
        with suppress(RuntimeError):  # it is still being cancelled, which closes it too
            await events.aclose()

    async def _wind_down(self) -> None:
        calls = asyncio.all_tasks() - {asyncio.current_task()}
        for call in calls:
            call.cancel()
        await asyncio.gather(*calls, return_exceptions=True)
        await self._clean_up()

    def close(self) -> None:
        if self._loop and self._thread:
            self.run(self._wind_down())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()
            self._loop = self._thread = None
            atexit.unregister(self.close)
