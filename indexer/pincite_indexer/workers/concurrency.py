"""Keeps several slow jobs going at once."""

import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice

INTERVAL_SECONDS = 5


def in_threads[Job, Result](
    work: Callable[[Job], Result], jobs: Iterable[Job], threads: int, queued: int = 0
) -> Iterator[Result]:
    """Yields results as they finish. Only `threads + queued` jobs are taken at a time, which bounds memory use."""
    jobs, pool, running = iter(jobs), ThreadPoolExecutor(threads), set[Future[Result]]()
    try:
        while running := running | {pool.submit(work, job) for job in islice(jobs, threads + queued - len(running))}:
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait for the jobs that are running.


def with_periodic_task[Result](results: Iterable[Result], task: Callable[[], object]) -> Iterator[Result]:
    """Yields the results unchanged, and calls `task` between two of them every few seconds."""
    due = time.monotonic() + INTERVAL_SECONDS
    for result in results:
        yield result
        if time.monotonic() > due:
            task()
            due = time.monotonic() + INTERVAL_SECONDS
