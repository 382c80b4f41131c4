"""Keeps a few jobs going at once, without taking all of them in first."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from itertools import islice
from typing import TypeVar

Job = TypeVar("Job")
Result = TypeVar("Result")

INTERVAL_SECONDS = 5


def in_flight(executor: Executor, work: Callable[[Job], Result], jobs: Iterable[Job], limit: int) -> Iterator[Result]:
    """Results in the order they finish. No more than `limit` jobs are ever running or waiting to be taken."""
    jobs = iter(jobs)
    running: set[Future[Result]] = set()
    while running := running | {executor.submit(work, job) for job in islice(jobs, limit - len(running))}:
        done, running = wait(running, return_when=FIRST_COMPLETED)
        for future in done:
            yield future.result()


def with_periodic_task(results: Iterable[Result], task: Callable[[], object]) -> Iterator[Result]:
    """Passes the results on, and does the task after one of them every few seconds."""
    due = time.monotonic() + INTERVAL_SECONDS
    for result in results:
        yield result
        if time.monotonic() > due:
            task()
            due = time.monotonic() + INTERVAL_SECONDS
