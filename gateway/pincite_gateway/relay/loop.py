"""The event loop that providers run on, and the bridge to it from synchronous code."""

import asyncio
import atexit
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from contextlib import suppress
from typing import Any


class Loop:
    """A server shares its own loop. Elsewhere the loop runs on a thread, so that it also works in a notebook."""

    def __init__(self, clean_up: Callable[[], Coroutine[Any, Any, None]]) -> None:
        self._clean_up = clean_up
        self._loop: asyncio.AbstractEventLoop | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def use_running_loop(self) -> None:
        self.close()
        self._loop = asyncio.get_running_loop()

    def run[Result](self, work: Coroutine[Any, Any, Result]) -> Result:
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
            future.cancel()  # This stops the work if Ctrl-C interrupted the wait.

    def iterate[Result](self, events: AsyncGenerator[Result]) -> Generator[Result]:
        async def next_event() -> Result | None:
            return await anext(events, None)

        async def close_events() -> None:
            with suppress(RuntimeError):  # A generator that is being cancelled refuses aclose(), and closes by itself.
                await events.aclose()

        try:
            while (event := self.run(next_event())) is not None:
                yield event
        finally:
            if self._loop and not self._loop.is_closed():
                # Waiting here could deadlock, because the garbage collector may run this on the loop's own thread.
                asyncio.run_coroutine_threadsafe(close_events(), self._loop)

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
