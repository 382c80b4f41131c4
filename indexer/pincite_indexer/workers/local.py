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
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from pincite_gateway.gateway import Gateway
from pincite_gateway.system.cores import CORES
from pincite_gateway.types import DocumentVectors, Probes
from pincite_indexer.types import FileJob
from pincite_indexer.workers import spare
from pincite_indexer.workers.concurrency import in_threads
from pincite_indexer.workers.watchdog import TIMED_OUT, TIMEOUT_SECONDS, watchdog

SHORT_RUN_SECONDS = 1
PATIENCE_SECONDS = 0.05  # A job waits this long for a worker that is warm but busy, before it starts another.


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
        began, settings = time.monotonic(), (self._timeout, *sys.path)
        started = [worker] if (worker := spare.take(settings)) else []
        patience = PATIENCE_SECONDS if started else 0
        for worker in started:
            idle.put(worker)

        def run_job(job: Job) -> tuple[Job, Result | str]:
            try:
                worker = idle.get(timeout=patience)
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
            # After a long run or OCR, a worker holds too much memory to be kept.
            if cores_each == 1 and time.monotonic() - began < SHORT_RUN_SECONDS and not idle.empty():
                started.remove(worker := idle.get())
                spare.keep(settings, worker)
        except BaseException:  # After Ctrl-C or an error, no job is worth waiting for.
            for worker in started:
                worker.kill()
            raise
        finally:
            for worker in started:
                spare.end(worker)


def _start(timeout: float) -> Popen[bytes]:
    # -P keeps the current folder off the import path, so that a user's own `random.py` cannot shadow Python's.
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({timeout})"]
    paths = (str(Path(each).absolute()) for each in sys.path[1:] if each)
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths), "OPENBLAS_NUM_THREADS": "1"}
    # It runs in Python's own folder, so that it keeps none of the user's from being deleted or unmounted.
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment, cwd=sys.prefix)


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
