"""Work that is done beside the embedding of a query."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Result = TypeVar("Result")

_threads = ThreadPoolExecutor(thread_name_prefix="pincite-beside")


class Beside(Generic[Result]):
    """A model lets go of the interpreter while it runs. Work that starts just then costs no time of its own."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self._future: Future[Result] | None = None

    def start(self) -> None:
        self._future = self._future or _threads.submit(self._work)

    def result(self) -> Result:
        return self._future.result() if self._future else self._work()
