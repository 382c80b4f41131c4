"""LanceDB's hybrid search on the folder that bench.scale wrote. It prints its times and its vector hits."""

import json
import statistics
import sys
import time
from pathlib import Path

import lancedb
import numpy as np
import pyarrow as pa
from lancedb.index import FTS, IvfPq

folder = Path(sys.argv[1])
vectors, queries = np.load(folder / "vectors.npy", mmap_mode="r"), np.load(folder / "queries.npy")
texts, words = (folder / "texts.txt").read_text().split("\n"), json.loads((folder / "queries.json").read_text())
columns = {
    "id": np.arange(1, len(texts) + 1),
    "text": texts,
    "vector": pa.FixedSizeListArray.from_arrays(np.asarray(vectors).ravel(), vectors.shape[1]),
}
table = lancedb.connect(folder / "lance").create_table("chunks", pa.table(columns), mode="overwrite")
table.create_index("vector", config=IvfPq(distance_type="cosine", num_partitions=256, num_sub_vectors=96))
table.create_index("text", config=FTS())

results = []
for probes, refine in ((20, 3), (64, 3), (128, 5), (192, 8)):  # from its default number, up to our recall
    times, found = [], []
    for vector, text in [*zip(queries, words, strict=True)] * 2:  # As for Pincite, only the second pass counts.
        started = time.perf_counter()
        hybrid = table.search(query_type="hybrid").vector(vector).text(text).select(["id", "text"])
        hybrid.nprobes(probes).refine_factor(refine).limit(10).to_arrow()
        times.append(1000 * (time.perf_counter() - started))
        found.append(
            table.search(vector)
            .select(["id"])
            .nprobes(probes)
            .refine_factor(refine)
            .limit(10)
            .to_arrow()["id"]
            .to_pylist()
        )
    results.append({"probes": probes, "ms": statistics.median(times[len(words) :]), "found": found[len(words) :]})
print(json.dumps(results))
