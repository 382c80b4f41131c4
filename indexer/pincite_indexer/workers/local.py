"""Runs jobs in other processes, so that they use every core and a crash or a hang costs only one job.

`multiprocessing` will not do: it runs the user's script again in each child, which breaks a script
that has no `__main__` guard, and its pools break whole when one child dies.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from pincite_gateway.gateway import Gateway
from pincite_gateway.system.cores import CORES
from pincite_gateway.types import DocumentVectors, Probes
from pincite_indexer.workers import Job, Result
from pincite_indexer.workers.concurrency import in_flight
from pincite_indexer.workers.watchdog import HUNG, PATIENCE_SECONDS, watched


class LocalWorkers:
    def __init__(self, gateway: Gateway, patience: float = PATIENCE_SECONDS) -> None:
        self._gateway, self._patience = gateway, patience

    def cores(self) -> int:
        return CORES

    def batches(self) -> int:
        return 3  # the engine spreads each over the cores, and must have work while one is being stored

    def run(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[tuple[Job, Result | str]]:
        return _in_processes(work, jobs, self._patience)

    def embed(self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes) -> DocumentVectors:
        return self._gateway.embed_documents(space_id, inputs, probes)


def _in_processes(
    work: Callable[[Job], Result], jobs: Iterable[Job], patience: float
) -> Iterator[tuple[Job, Result | str]]:
    idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()
    started: list[subprocess.Popen[bytes]] = []

    def run(job: Job) -> tuple[Job, Result | str]:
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
            hung = worker.wait() == HUNG
            return job, f"its reader made no progress for {patience:g} seconds" if hung else "its reader crashed"
        idle.put(worker)
        return job, result

    threads = ThreadPoolExecutor(CORES)
    try:
        yield from in_flight(threads, run, jobs, 2 * CORES)
    except BaseException:  # such as Ctrl-C: wait for no job
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in started:
            worker.kill()
        raise
    finally:
        threads.shutdown()
        for worker in started:
            with suppress(OSError), worker:  # closes its pipes, which ends it, and waits
                pass


def _start(patience: float) -> subprocess.Popen[bytes]:
    # -P keeps the current folder off the path: a user's own `random.py` must not shadow Python's.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({patience})"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path[1:])), "OPENBLAS_NUM_THREADS": "1"}
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=environment)


def serve(patience: float) -> None:
    """A worker's whole life."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that a library's chatter cannot get into the results
    try:
        while True:
            message: tuple[Callable[[Any], Any], Any] = pickle.load(sys.stdin.buffer)
            with watched(patience):
                result = message[0](message[1])
            pickle.dump(result, results)
            results.flush()
    finally:
        os._exit(2)  # the parent has gone, or the job raised: either way, not HUNG
