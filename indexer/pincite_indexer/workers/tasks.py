"""What runs on a Ray node: the local workers' own functions, on copies of the files that they need."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray

from pincite_gateway.engine import files
from pincite_gateway.engine.card import Card
from pincite_gateway.errors import PinciteError
from pincite_gateway.gateway import Gateway
from pincite_gateway.settings import GatewaySettings, Replica
from pincite_gateway.types import DocumentVectors
from pincite_indexer.types import FileJob
from pincite_indexer.workers.jobs import ReadJob
from pincite_indexer.workers.watchdog import watched


@dataclass(frozen=True)
class FileCopy:
    content: bytes
    modified_ns: int


@dataclass(frozen=True)
class Model:
    """With its folders of the model cache, all that a node needs to run it: no hub, and no model folder."""

    settings: GatewaySettings
    replica: Replica
    card: Card


def on_node(release: str, folders: dict[str, Any], task: Callable[..., Any], *arguments: Any) -> Any:
    """Runs a task once the model cache has these folders. None asks for their files, which are sent only then."""
    if _release() != release:
        raise RuntimeError(f"a node has Pincite {_release()}, and this machine has {release}")
    for name, contents in folders.items():
        if contents:
            files.cached(name, partial(_write, contents))
        elif not (files.cache_folder() / name).exists():
            return None
    return task(*arguments)


def on_file(work: Callable[[Any], Any], jobs: list[Any], copy: FileCopy) -> list[Any]:
    """The jobs are all on one file."""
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
            with watched():
                results.append(work(job))
        return results


def tokenizer_of(job: FileJob) -> Path | None:
    return job.ruler.tokenizer if isinstance(job, ReadJob) else None


def embed(model: Model, space_id: str, inputs: Sequence[Any]) -> DocumentVectors | PinciteError:
    try:
        return _gateway(model).embed_documents(space_id, inputs)
    except PinciteError as error:
        return error


_gateways: dict[str, Gateway] = {}


def _gateway(model: Model) -> Gateway:
    from pincite_gateway.engine import runtime
    from pincite_gateway.in_process import InProcessGateway

    runtime.use_one_core()  # which is what Ray has given this task
    if (key := repr(model)) not in _gateways:
        _gateways[key] = gateway = InProcessGateway(model.settings)
        gateway.aliases.local_model(model.replica).card = model.card
    return _gateways[key]


def _write(contents: Any, folder: Path) -> None:
    for name, content in ray.get(contents).items():
        (folder / name).write_bytes(content)


@cache
def _release() -> str:
    return version("pincite")
