"""The default search with passages condensed and embedded whole: python -m bench.condensing DATA STORE"""

import sys
from dataclasses import replace
from pathlib import Path

import pincite
from bench.ablation import COLUMNS
from bench.as_typed import indexed
from bench.harness import table
from pincite_indexer.progress import silent
from pincite_retriever.evaluation.evaluate import evaluate


def whole_twin(store: pincite.Store) -> pincite.Store:
    """A copy of the store that is embedded with every token."""
    is_new = not (folder := store.folder.with_name("whole")).exists()
    if is_new:
        store.backup(folder)
    twin = pincite.Store(folder, replace(store.settings, index=replace(store.settings.index, condense=False)))
    if is_new:
        twin.catalog.spaces.drop("minilm")
    twin.add_space("minilm")
    return twin


def row(label: str, folder: Path, within_file: bool, home: Path) -> list[str]:
    with indexed(folder, home) as (store, labelled), whole_twin(store) as twin:
        results = [
            evaluate(each.retriever, labelled, ["hybrid"], silent, space="minilm", within_file=within_file).recipes[0]
            for each in (twin, store)
        ]
    count, cells = len(labelled.questions), []
    for measure in ("ndcg@10", "hit@5"):
        whole, condensed = (each.measures[measure].mean for each in results)
        change = f"{condensed - whole:+.4f}" if measure == "ndcg@10" else f"{round(count * (condensed - whole)):+d}"
        cells += f"{whole:.4f}", change
    return [f"{label} ({count:,})", *cells]


if __name__ == "__main__":
    data, home = map(Path, sys.argv[1:3])
    rows = (row(label, (data / name).resolve(), within, home) for label, (name, within) in COLUMNS.items())
    table(["Set (questions)", "nDCG@10, whole", "Condensed", "Hit@5, whole", "Condensed, in questions"], rows)
