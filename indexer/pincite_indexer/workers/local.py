"""Runs jobs in other processes, so that they use every core and a crash or a hang costs only one job.

The pool is our own because `multiprocessing` and pebble run the user's script again in each worker, and loky is
slower to start and to hand out jobs, and leaves its workers running when the parent is killed.
"""

import math
import os
import pickle
import queue
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen

from pincite_gateway.gateway import Gateway
from pincite_gateway.system.cores import CORES
from pincite_gateway.types import DocumentVectors, Probes
from pincite_indexer.types import FileJob
from pincite_indexer.workers.concurrency import in_threads
from pincite_indexer.workers.watchdog import TIMED_OUT, TIMEOUT_SECONDS, watchdog


class LocalWorkers:
    def __init__(self, gateway: Gateway, timeout: float = TIMEOUT_SECONDS) -> None:
        self._gateway, self._timeout = gateway, timeout

    def cores(self) -> int:
        return CORES

    def batches(self) -> int:
        return 3  # One batch can use every core. The others keep the engine busy while a result is being stored.

    def embed(self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes) -> DocumentVectors:
        return self._gateway.embed_documents(space_id, inputs, probes)

    def run[Job: FileJob, Result](
        self, work: Callable[[Job], Result], jobs: Iterable[Job], cores_each: int = 1
    ) -> Iterator[tuple[Job, Result | str]]:
        idle: queue.SimpleQueue[Popen[bytes]] = queue.SimpleQueue()
        started: list[Popen[bytes]] = []

        def run_job(job: Job) -> tuple[Job, Result | str]:
            try:
                worker = idle.get_nowait()
            except queue.Empty:
                started.append(worker := _start(self._timeout))
            assert worker.stdin and worker.stdout
            try:
                pickle.dump((work, job), worker.stdin)
                worker.stdin.flush()
                result = pickle.load(worker.stdout)
            except EOFError, OSError, pickle.UnpicklingError:
                if worker.wait() == TIMED_OUT:
                    return job, f"its reader made no progress for {self._timeout:g} seconds"
                return job, "its reader crashed"
            idle.put(worker)
            return job, result

        try:
            yield from in_threads(run_job, jobs, math.ceil(CORES / cores_each), queued=CORES)
        except BaseException:  # After Ctrl-C or an error, no job is worth waiting for.
            for worker in started:
                worker.kill()
            raise
        finally:
            for worker in started:
                with suppress(OSError), worker:  # Leaving this block closes the worker's pipes, which ends it.
                    pass


def _start(timeout: float) -> Popen[bytes]:
    # -P keeps the current folder off the import path, so that a user's own `random.py` cannot shadow Python's.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({timeout})"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path[1:])), "OPENBLAS_NUM_THREADS": "1"}
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)


def serve(timeout: float) -> None:
    """Runs in a worker: reads jobs from stdin and writes their results to stdout, until stdin closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent process handles Ctrl-C.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints now goes to stderr, so it cannot corrupt the results.
    try:
        while True:
            work, job = pickle.load(sys.stdin.buffer)
            with watchdog(timeout):
                result = work(job)
            pickle.dump(result, results)
            results.flush()
    finally:
        os._exit(2)  # An uncaught exception would exit with 1, which the parent takes for a timeout.
