"""Runs jobs on a Ray cluster. Files and models are sent with the jobs, so the nodes need no shared disk."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import wait
from contextlib import suppress
from functools import cache
from itertools import chain, groupby, islice
from operator import attrgetter
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray
from ray.exceptions import OutOfMemoryError, RayError, WorkerCrashedError

from pincite_gateway.errors import InvalidRequest, PinciteError, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.settings import GatewaySettings
from pincite_gateway.tracing.traces import Trace
from pincite_gateway.types import DocumentVectors, Modality, Probes, modality_of
from pincite_indexer.readers.failures import reason_for
from pincite_indexer.types import FileJob, Source
from pincite_indexer.workers import tasks
from pincite_indexer.workers.concurrency import in_threads
from pincite_indexer.workers.jobs import MAX_FILE_BYTES

MAX_CORES = 256  # Each remote core takes two threads on this machine, so their number is capped.
BYTES_PER_JOB = 8 * 2**20  # Each task copies its whole file, so a big file's pages share tasks.
WORKER_DIED = WorkerCrashedError, OutOfMemoryError


class RayWorkers:
    """The cluster is joined only when there is work, so that a sync with nothing to do stays quick."""

    def __init__(self, address: str, gateway: Gateway, settings: GatewaySettings) -> None:
        _check_address(address)
        self._address, self._gateway, self._settings = address, gateway, settings
        self._engine = gateway if isinstance(gateway, InProcessGateway) else InProcessGateway(settings)
        self._lock = threading.RLock()
        self._joined = self._closed = False
        self._sent, self._model = cache(_send), cache(self._local_model)
        options: dict[str, Any] = {"num_cpus": 1, "max_retries": 3, "enable_task_events": False}
        self._on_node: Any = ray.remote(**options)(tasks.on_node)

    def cores(self) -> int:
        return min(max(self._cpus(), 1), MAX_CORES)

    def batches(self) -> int:
        return 2 * self.cores()

    def run[Job: FileJob, Result](
        self, work: Callable[[Job], Result], jobs: Iterable[Job], cores_each: int = 1
    ) -> Iterator[tuple[Job, Result | str]]:
        def run_task(task: tuple[list[Job], Any]) -> Iterable[tuple[Job, Result | str]]:
            jobs, copy = task
            if isinstance(copy, str):
                return [(job, copy) for job in jobs]
            folders = [file.parent] if (file := tasks.tokenizer_of(jobs[0])) else []
            try:
                results = self._call(folders, tasks.on_file, work, jobs, copy)
            except WORKER_DIED:
                results = ["its reader crashed, hung or ran out of memory"] * len(jobs)
            return zip(jobs, results, strict=True)

        if jobs := list(jobs):
            yield from chain.from_iterable(in_threads(run_task, _tasks(jobs), self.batches()))

    def embed(self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes) -> DocumentVectors:
        """A local model runs on the nodes. A hosted one is called from here, so that its API key stays here."""
        with self._lock:
            local = self._model(space_id, modality_of(inputs[0]))
        if local is None:
            return self._gateway.embed_documents(space_id, inputs, probes)
        model, folders = local
        with self._engine.tracer.record(Trace("document", space_id, summary={"count": len(inputs), "on": "ray"})):
            try:
                result: DocumentVectors | PinciteError = self._call(folders, tasks.embed, model, space_id, inputs)
            except WORKER_DIED:
                raise Unavailable("Ray's workers keep dying as they embed. Check the nodes' memory.") from None
            if isinstance(result, PinciteError):
                raise result
            return result

    def close(self) -> None:
        self._closed = True
        if self._joined:
            ray.shutdown()

    def _local_model(self, space_id: str, modality: Modality) -> tuple[tasks.Model, list[Path]] | None:
        space = self._gateway.space(space_id)
        if space_id not in self._engine.spaces.ids() or self._engine.space(space_id) != space:
            return None  # Only a remote gateway knows this space, so it must do the embedding.
        _, replica = self._engine.spaces.source(space, space.embedder("document", modality))
        if replica.protocol != "local":
            return None
        model = self._engine.aliases.local_model(replica)
        folders = [model.compiled(modality), *([model.tokenizer_file.parent] if modality == "text" else [])]
        return tasks.Model(self._settings, replica, model.card), folders

    def _call(self, folders: list[Path], *task: object) -> Any:
        """Runs a task on a node. A node that lacks the model's `folders` answers None, and is then sent them."""
        self._join()
        if (result := self._result({folder.name: None for folder in folders}, *task)) is None:
            with self._lock:
                sent = {folder.name: self._sent(folder) for folder in folders}
            result = self._result(sent, *task)
        return result

    def _result(self, *arguments: object) -> Any:
        """Waits for a task's result. Ray would wait for ever if no node were left, so that is checked each second."""
        future, alive = self._on_node.remote(tasks.RELEASE, *arguments).future(), time.monotonic()
        while not wait([future], 1).done:
            if self._closed:
                raise Unavailable("The run was stopped.")
            if self._cpus():
                alive = time.monotonic()
            elif time.monotonic() - alive > self._settings.policy.retry_seconds:
                raise Unavailable("The Ray cluster has no node with a CPU. Start one, and run again; nothing is lost.")
        try:
            return future.result()
        except WORKER_DIED:
            raise
        except RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise Unavailable(f"A Ray job failed: {cause}. Check each node's Pincite version, and run again.") from None

    def _cpus(self) -> int:
        self._join()
        return int(ray.cluster_resources().get("CPU", 0))

    def _join(self) -> None:
        with self._lock:
            if not (self._closed or ray.is_initialized()):  # A program that is already in a cluster stays in it.
                try:
                    ray.init(self._address, log_to_driver=False, logging_level=logging.ERROR)
                except (OSError, RuntimeError, ValueError, RayError) as error:
                    raise Unavailable(f"Cannot join the Ray cluster at {self._address}: {error}") from None
                self._joined = True


def _tasks[Job: FileJob](jobs: list[Job]) -> Iterator[tuple[list[Job], Any]]:
    for source, file_jobs in groupby(jobs, attrgetter("source")):
        copy = _copy(source)
        while some := list(islice(file_jobs, source.size // BYTES_PER_JOB + 1)):
            yield some, copy


def _send(folder: Path) -> Any:
    return ray.put({file.name: file.read_bytes() for file in folder.iterdir()})


def _copy(source: Source) -> Any:
    """Puts the file in Ray's object store and returns a reference to it, or the reason why that failed."""
    file = Path(source.path)
    try:
        content = b"" if source.size > MAX_FILE_BYTES else file.read_bytes()  # `read_file` checks the size.
        return ray.put(tasks.FileCopy(content, file.stat().st_mtime_ns))
    except OSError as error:
        return reason_for(error)


def _check_address(address: str) -> None:
    """Checks the address first, because Ray would keep trying a wrong one for minutes."""
    if address == "auto":
        return None
    with suppress(ValueError):
        parts = urlsplit(address if "://" in address else f"//{address}")
        if parts.hostname and parts.port and parts.scheme in ("", "ray"):
            try:
                return socket.create_connection((parts.hostname, parts.port), 5).close()
            except OSError as error:
                raise Unavailable(f"No Ray cluster answers at {address} ({error}). Start it, or omit --ray.") from None
    raise InvalidRequest(f"{address!r} is not a Ray address. Write HOST:PORT, ray://HOST:PORT or auto.", param="ray")
