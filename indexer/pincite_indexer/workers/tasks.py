"""These functions run on a Ray node. They do the same jobs as local workers, on copies of the files."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import ray

from pincite_gateway.engine import files, runtime
from pincite_gateway.engine.card import Card
from pincite_gateway.errors import PinciteError
from pincite_gateway.in_process import InProcessGateway
from pincite_gateway.settings import GatewaySettings, Replica
from pincite_gateway.types import DocumentVectors
from pincite_indexer.types import FileJob
from pincite_indexer.workers.jobs import ReadJob
from pincite_indexer.workers.watchdog import watchdog

RELEASE = version("pincite")
_gateways: dict[str, InProcessGateway] = {}


class FileCopy(NamedTuple):
    content: bytes
    modified_ns: int


class Model(NamedTuple):
    """With this and the model's cached folders, a node can run the model without downloading anything."""

    settings: GatewaySettings
    replica: Replica
    card: Card


def on_node(release: str, folders: dict[str, Any], task: Callable[..., Any], *arguments: Any) -> Any:
    """Runs a task, or returns None if the node's model cache lacks a folder whose files were not sent."""
    if release != RELEASE:
        raise RuntimeError(f"a node has Pincite {RELEASE}, and this machine has {release}")
    for name, contents in folders.items():
        if contents:
            files.cached(name, partial(_write, contents))
        elif not (files.cache_folder() / name).exists():
            return None
    return task(*arguments)


def on_file(work: Callable[[Any], Any], jobs: list[Any], copy: FileCopy) -> list[Any]:
    """Writes the copy of a file to this node's disk, and runs each of that file's jobs on it."""
    with tempfile.TemporaryDirectory(prefix="pincite-") as folder:
        file = Path(folder, f"copy{Path(jobs[0].source.path).suffix}")
        file.write_bytes(copy.content)
        os.utime(file, ns=(copy.modified_ns, copy.modified_ns))
        results = []
        for job in jobs:
            job = replace(job, source=replace(job.source, path=str(file), stamp=""))
            if there := tokenizer_of(job):
                here = files.cache_folder() / there.parent.name / there.name
                job = replace(job, ruler=replace(job.ruler, tokenizer=here))
            with watchdog():
                results.append(work(job))
        return results


def tokenizer_of(job: FileJob) -> Path | None:
    return job.ruler.tokenizer if isinstance(job, ReadJob) else None


def embed(model: Model, space_id: str, inputs: Sequence[Any]) -> DocumentVectors | PinciteError:
    try:
        return _gateway(model).embed_documents(space_id, inputs)
    except PinciteError as error:
        return error


def _gateway(model: Model) -> InProcessGateway:
    runtime.use_one_core()  # Ray has reserved only one core for this task.
    if (key := repr(model)) not in _gateways:
        _gateways[key] = gateway = InProcessGateway(model.settings)
        gateway.aliases.local_model(model.replica).card = model.card
    return _gateways[key]


def _write(contents: Any, folder: Path) -> None:
    for name, content in ray.get(contents).items():
        (folder / name).write_bytes(content)
