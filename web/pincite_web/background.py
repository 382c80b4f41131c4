"""The server's background thread. It indexes uploads, and finishes whatever work an earlier run left undone."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from pincite_gateway.engine import files
from pincite_gateway.errors import PinciteError
from pincite_indexer.pipeline.indexer import IndexReport
from pincite_indexer.progress import Advance, Progress

log = logging.getLogger("pincite")

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 60, 3600


class Resumable(Protocol):
    def has_unfinished_work(self) -> bool: ...

    def resume(self, *, spaces: Sequence[str] = ..., progress: Progress = ...) -> list[IndexReport]: ...


@dataclass
class Task:
    name: str
    total: int
    done: int = 0


class DownloadLog(logging.Handler):
    """Keeps the latest line that a model's download has logged, which gives its size or its progress."""

    latest = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.pathname == files.__file__:
            self.latest = record.getMessage()


class Background:
    def __init__(self, store: Resumable, spaces: Sequence[str]) -> None:
        """Uploads are embedded into `spaces` or, if there are none, into the store's own."""
        self._store, self._spaces = store, spaces
        self._changed = threading.Condition()
        self._requested = self._handled = 0  # These count the calls to `wake`.
        self._is_stopping = False
        self.thread = threading.Thread(target=self._run, name="indexing", daemon=True)
        self.tasks: list[Task] = []
        self.download = DownloadLog()
        self.error: str | None = None

    @property
    def busy(self) -> bool:
        return self._handled < self._requested

    def start(self) -> None:
        if self._has_work():
            self.wake()
        self.thread.start()

    def wake(self) -> None:
        with self._changed:
            self._requested += 1
            self._changed.notify()

    def stop(self) -> None:
        """Work that is under way is cut off when the process ends. The next server goes on with it."""
        self._is_stopping = True
        self.wake()

    def _run(self) -> None:
        retry_in: float | None = None
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self.busy, retry_in)
                requested = self._requested
            if self._is_stopping:
                return
            self._work()
            self.tasks, self._handled = [], requested
            # What is left waits for a provider or a drive, so it is tried again with exponential backoff.
            longer = min(2 * retry_in, LAST_RETRY_SECONDS) if retry_in else FIRST_RETRY_SECONDS
            retry_in = longer if self._has_work() else None

    def _work(self) -> None:
        log.addHandler(self.download)
        try:
            self.error = None
            for report in self._store.resume(spaces=self._spaces, progress=self._start_task):
                self.error = " ".join(report.waiting.values()) if report.without_vector else report.unsent
        except Exception as error:
            if not self._is_stopping:
                self.error = str(error) if isinstance(error, PinciteError) else "Indexing failed. See the server's log."
                log.warning("%s", self.error, exc_info=not isinstance(error, PinciteError))
        finally:
            log.removeHandler(self.download)
            self.download.latest = ""

    def _has_work(self) -> bool:
        try:
            return self._store.has_unfinished_work()
        except PinciteError:  # The store cannot be read just now, and attempting the work will report why.
            return True

    def _start_task(self, name: str, total: int) -> Advance:
        self.tasks.append(task := Task(name, total))
        return lambda amount: setattr(task, "done", task.done + amount)
