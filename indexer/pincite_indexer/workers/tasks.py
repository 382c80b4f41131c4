"""What runs on a Ray node: the local workers' own functions, on copies of the files that they need."""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ray

from pincite_gateway.errors import PinciteError
from pincite_gateway.gateway import Gateway
from pincite_gateway.local import files
from pincite_gateway.local.card import Card
from pincite_gateway.settings import GatewaySettings, Replica
from pincite_gateway.types import DocumentVectors
from pincite_indexer.workers.watchdog import watched


@dataclass(frozen=True)
class FileCopy:
    content: bytes
    modified_ns: int


@dataclass(frozen=True)
class CachedFolder:
    """A folder of the driver's model cache. A node fetches it only if its own cache lacks it."""

    name: str
    contents: Any  # a reference to the files' bytes, by name

    @staticmethod
    def send(folder: Path) -> "CachedFolder":
        return CachedFolder(folder.name, ray.put({file.name: file.read_bytes() for file in folder.iterdir()}))

    def here(self) -> Path:
        def write(draft: Path) -> None:
            for name, content in ray.get(self.contents).items():
                (draft / name).write_bytes(content)

        return files.cached(self.name, write)


@dataclass(frozen=True)
class Model:
    """All that a node needs to run a local model, with no hub and no model folder."""

    settings: GatewaySettings
    replica: Replica
    card: Card
    folders: list[CachedFolder]


def on_file(
    release: str, work: Callable[[Any], Any], jobs: list[Any], copy: FileCopy, tokenizer: CachedFolder | None
) -> list[Any]:
    """The jobs are all on one file."""
    _check(release)
    with tempfile.TemporaryDirectory(prefix="pincite-") as folder:
        file = Path(folder, f"copy{Path(jobs[0].source.path).suffix}")
        file.write_bytes(copy.content)
        os.utime(file, ns=(copy.modified_ns, copy.modified_ns))
        results = []
        for job in jobs:
            job = replace(job, source=replace(job.source, path=str(file)))
            if tokenizer:
                job = replace(job, ruler=replace(job.ruler, tokenizer=tokenizer.here() / "tokenizer.json"))
            with watched():
                results.append(work(job))
        return results


def embed(release: str, model: Model, space_id: str, inputs: Sequence[Any]) -> DocumentVectors | PinciteError:
    import numpy as np

    _check(release)
    gateway = _gateway(model)
    try:  # one at a time, which keeps the task on the one core that it was given
        results = [gateway.embed_documents(space_id, [each]) for each in inputs]
    except PinciteError as error:
        return error
    return replace(results[0], matrix=np.concatenate([each.matrix for each in results]))


_gateways: dict[str, Gateway] = {}


def _gateway(model: Model) -> Gateway:
    from pincite_gateway.in_process import InProcessGateway

    if (key := repr([model.settings, model.card, [each.name for each in model.folders]])) not in _gateways:
        for folder in model.folders:
            folder.here()
        _gateways[key] = gateway = InProcessGateway(model.settings)
        gateway.aliases.local_model(model.replica).card = model.card
    return _gateways[key]


@cache
def _check(release: str) -> None:
    if version("pincite") != release:
        raise RuntimeError(f"a node has Pincite {version('pincite')}, and this machine has {release}")
