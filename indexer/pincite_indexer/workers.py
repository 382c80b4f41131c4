"""Runs jobs in other processes, so that they use every core and a crash or a hang costs only one job.

`multiprocessing` will not do: it runs the user's script again in each child, which breaks a script
that has no `__main__` guard, and its pools break whole when one child dies.
"""

import faulthandler
import gc
import os
import pickle
import queue
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from pincite_gateway.cores import CORES
from pincite_indexer.pipelining import in_flight

Job = TypeVar("Job")
Result = TypeVar("Result")

PATIENCE_SECONDS = 120.0
_HUNG = 1  # the status that faulthandler's watchdog exits with
_patience: float | None = None  # set in a worker only


def still_alive() -> None:
    """A job calls this as it goes. A worker that stays silent too long is ended, even if stuck in C."""
    if _patience is not None:
        faulthandler.dump_traceback_later(_patience, exit=True)


def run_in_workers(
    work: Callable[[Job], Result],
    jobs: Iterable[Job],
    on_death: Callable[[Job, str], Result],
    patience: float = PATIENCE_SECONDS,
) -> Iterator[Result]:
    """The jobs' results, as each is ready. `on_death` gives the result of a job that took its worker down."""
    idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
    started: list[subprocess.Popen[bytes]] = []

    def run(job: Job) -> Result:
        try:
            worker = idle.get_nowait()
        except queue.Empty:
            worker = _start(patience)
            started.append(worker)
        assert worker.stdin and worker.stdout
        try:
            pickle.dump((work, job), worker.stdin)
            worker.stdin.flush()
            result: Result = pickle.load(worker.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            hung = worker.wait() == _HUNG
            return on_death(job, f"made no progress for {patience:g} seconds" if hung else "crashed")
        idle.put(worker)
        return result

    threads = ThreadPoolExecutor(CORES)
    try:
        yield from in_flight(threads, run, jobs, 2 * CORES)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in started:
            worker.kill()
        threads.shutdown()
        for worker in started:
            with suppress(OSError), worker:  # closes its pipes and waits for it
                worker.kill()


def _start(patience: float) -> subprocess.Popen[bytes]:
    # -P keeps the current folder off the path: a user's own `random.py` must not shadow Python's.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({patience})"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path[1:])), "OPENBLAS_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)


def serve(patience: float) -> None:
    """A worker's whole life."""
    global _patience
    _patience = patience
    gc.set_threshold(200_000)  # a page is thousands of small tuples, and none is in a cycle
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's chatter cannot get into the results
    try:
        while True:
            message: tuple[Callable[[Any], Any], Any] = pickle.load(sys.stdin.buffer)
            still_alive()
            result = message[0](message[1])
            faulthandler.cancel_dump_traceback_later()
            pickle.dump(result, results)
            results.flush()
    finally:
        os._exit(2)  # the parent has gone, or the job raised: either way, not _HUNG
