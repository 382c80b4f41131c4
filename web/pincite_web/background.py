"""The server's background thread. It makes every change that the pages and the watcher ask for, one at a time."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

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

    @property
    def stage(self) -> str:
        """Its name without the counts, which may be of other clients' files."""
        return self.name.split()[0]


@dataclass(eq=False)
class Job:
    work: Callable[[Progress], Any]
    path: str = ""  # The library shows the `activity` beside the file at this path.
    activity: str = ""
    is_urgent: bool = False  # An urgent job interrupts indexing, which can always go on from where it stopped.
    has_started: bool = False
    result: Future[Any] = field(default_factory=Future)  # It is None if the job failed, and `error` then says why.
    error: str | None = None


class _Interrupted(BaseException):
    """This stops a run as Ctrl-C would."""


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
        self._jobs: list[Job] = []  # A job stays here until it has ended.
        self._is_stopping = False
        self.thread = threading.Thread(target=self._run, name="indexing", daemon=True)
        self.tasks: list[Task] = []
        self.download = DownloadLog()
        self.error: str | None = None

    @property
    def busy(self) -> bool:
        return bool(self._jobs)

    def activities(self) -> dict[str, str]:
        """What is being done to each path, or is about to be."""
        return {job.path: job.activity for job in list(self._jobs) if job.path}

    def start(self) -> None:
        if self._has_work():
            self.wake()
        self.thread.start()

    def submit(self, job: Job) -> Future[Any]:
        with self._changed:
            self._jobs.append(job)
            self._changed.notify()
        return job.result

    def wake(self) -> Job:
        """Index the uploads, and finish whatever an earlier run left undone. Return the job that will."""
        with self._changed:
            if not (job := next((it for it in self._jobs if it.work == self._resume and not it.has_started), None)):
                self.submit(job := Job(self._resume))
            return job

    def stop(self) -> None:
        """Work that is under way is cut off when the process ends. The next server goes on with it."""
        self._is_stopping = True
        self.wake()

    def _run(self) -> None:
        retry_in: float | None = None
        while True:
            with self._changed:
                if not self._changed.wait_for(lambda: self.busy, retry_in):
                    self.wake()
                job = self._next()
                job.has_started = True
            if self._is_stopping:
                return
            if self._attempt(job):
                self._jobs.remove(job)
            if not self.busy:
                # What is left waits for a provider or a drive, so it is tried again with exponential backoff.
                longer = min(2 * retry_in, LAST_RETRY_SECONDS) if retry_in else FIRST_RETRY_SECONDS
                retry_in = longer if self._has_work() else None

    def _next(self) -> Job:
        return next((job for job in self._jobs if job.is_urgent), self._jobs[0])

    def _attempt(self, job: Job) -> bool:
        """Return whether the job has ended, and was not interrupted."""
        log.addHandler(self.download)
        try:
            self.error = None
            result = job.work(partial(self._start_task, job))
        except _Interrupted:
            return False
        except Exception as error:
            if not self._is_stopping:
                self.error = str(error) if isinstance(error, PinciteError) else "Indexing failed. See the server's log."
                log.warning("%s", self.error, exc_info=not isinstance(error, PinciteError))
            result = None
        finally:
            log.removeHandler(self.download)
            self.tasks, self.download.latest = [], ""
        job.error = self.error
        job.result.set_result(result)
        return True

    def _resume(self, progress: Progress) -> None:
        for report in self._store.resume(spaces=self._spaces, progress=progress):
            self.error = " ".join(report.waiting.values()) if report.without_vector else report.unsent

    def _has_work(self) -> bool:
        try:
            return self._store.has_unfinished_work()
        except PinciteError:  # The store cannot be read just now, and attempting the work will report why.
            return True

    def _start_task(self, job: Job, name: str, total: int) -> Advance:
        self.tasks.append(task := Task(name, total))

        def advance(amount: int) -> None:
            task.done += amount
            if self._next() is not job:
                raise _Interrupted

        return advance
