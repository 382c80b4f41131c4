"""Lets async code call blocking code. AnyIO is slow to import, so it loads only when it is used."""

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator
from functools import wraps
from typing import Any


def in_a_thread[**Arguments, Result](
    function: Callable[Arguments, Result],
) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    @wraps(function)
    async def awaitable(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        from anyio.to_thread import run_sync

        return await run_sync(lambda: function(*arguments, **options))

    return awaitable


async def each_in_a_thread[Result](items: Generator[Result]) -> AsyncGenerator[Result]:
    """Yield the items, none of which may be None."""
    try:
        while (item := await in_a_thread(lambda: next(items, None))()) is not None:
            yield item
    finally:
        # A generator that a thread is still running cannot be closed. It closes when that thread drops it.
        if not items.gi_running:  # type: ignore[attr-defined]
            items.close()
