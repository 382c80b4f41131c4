"""What a removal costs, and a search, as a store grows: python -m bench.removing PDF_FOLDER"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

import numpy as np

import pincite
from bench.harness import table
from bench.indexing import queries_from
from bench.peers.stack import chunks
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.types import Chunk, Reading, Source

SIZES, PER_DOCUMENT = (2_500, 25_000, 250_000), 50


def row(texts: list[str], size: int) -> list[str]:
    """The passages are the folder's, repeated as needed. The vectors are random, since a removal reads none."""
    with tempfile.TemporaryDirectory() as scratch, pincite.open(scratch) as store:
        catalog, numbered = store.catalog, (Chunk(f"{text} n{at}") for at, text in enumerate(cycle(texts)))
        names = [f"d{number}" for number in range(size // PER_DOCUMENT)]
        readings = ((Reading(Source(name, 1, 1), "-", list(islice(numbered, PER_DOCUMENT))), {}) for name in names)
        catalog.documents.store_added(readings, "1")
        catalog.spaces.add(space := store.gateway.space("minilm"))
        for batch in catalog.embeddings.owed(lane := Lane.of(space, "text"), 10_000):
            catalog.embeddings.store(lane, list(batch), np.random.default_rng(0).standard_normal((len(batch), 384)))
        store.index()
        removals = [seconds(store.remove, name) for name in names[:: len(names) // 5]]
        searches = [seconds(store.search, query, mode="keyword") for query in queries_from(texts)]
    return [f"{size:,}", *(f"{1000 * statistics.median(each):.1f}" for each in (removals, searches))]


def seconds(call: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    call(*arguments, **options)
    return time.perf_counter() - started


if __name__ == "__main__":
    passages = [text for _, _, text in chunks(Path(sys.argv[1]), lambda lines: [len(each) // 3 for each in lines])]
    table(
        ["Chunks", f"Remove {PER_DOCUMENT} of them, ms", "Keyword search, ms"], (row(passages, size) for size in SIZES)
    )
