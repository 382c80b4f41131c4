"""Indexes a labelled set in a store of its own, and scores search on it."""

import time
import uuid
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import orjson

from pincite.settings import load_settings, store_folder
from pincite.store import Store
from pincite_gateway.embedding.spaces import DEFAULT_SPACE
from pincite_gateway.system.disk import make_private_folder
from pincite_gateway.types import fingerprint
from pincite_indexer.progress import Progress, silent
from pincite_indexer.sources.paths import AnyPath, resolve
from pincite_indexer.store_folder import EVAL, EVAL_RESULTS
from pincite_retriever.evaluation import evaluate as scoring
from pincite_retriever.evaluation import sets


def evaluate(
    folder: AnyPath,
    recipes: Sequence[str] = ("hybrid",),
    *,
    space: str | None = None,
    split: str = "test",
    within_file: bool = True,
    store: AnyPath | None = None,
    config: AnyPath | None = None,
    progress: Progress = silent,
) -> scoring.Evaluation:
    """The set's store is kept under `store`/eval, apart from the user's documents, so a second run embeds nothing."""
    folder, space = resolve(folder), space or DEFAULT_SPACE
    scratch = scratch_for(folder, space, store)
    for each in (scratch.parent.parent, scratch):
        make_private_folder(each)
    labelled = sets.load(folder, split, scratch)
    settings = load_settings(config)
    milvus = replace(settings.milvus, prefix=f"{settings.milvus.prefix}_eval_{uuid.uuid4().hex[:12]}")
    # A BEIR corpus is written out as notes under the store, where the user's ignore rules must not apply.
    index = replace(settings.index, ignore=(), use_ignore_files=False) if labelled.kind == "beir" else settings.index
    with Store(scratch / "store", replace(settings, milvus=milvus, index=index)) as own:
        try:
            own.index(*labelled.documents, spaces=[space], progress=progress)
            result = scoring.evaluate(own.retriever, labelled, recipes, progress, space=space, within_file=within_file)
        finally:
            own.backend.close(drop=True)
    # The web UI lists these files. They are kept apart from the set's store, which a removal deletes.
    make_private_folder(results := store_folder(store) / EVAL_RESULTS)
    kept = {"name": folder.name, "space": space, "finished": time.time(), **vars(result)}
    (results / f"{uuid.uuid4().hex}.json").write_bytes(orjson.dumps(kept))
    return result


def scratch_for(folder: Path, space: str, store: AnyPath | None) -> Path:
    return store_folder(store) / EVAL / fingerprint(folder=str(folder), space=space)
