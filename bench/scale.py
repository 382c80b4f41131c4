"""A million chunks: python -m bench.scale DATA WORK

Each chunk here is three of SciFact's chunks mixed:
their vectors added with weights 1, 0.7 and 0.5, and ten words of each. They are put straight into the catalog, 100 to
a document. The queries are the first words of real chunks, embedded by the model.
"""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import httpx
import numpy as np

import pincite
from bench.harness import PEERS, PINCITE, output, peer_python, serving, table
from bench.precision import unit
from pincite.evaluation import evaluate, scratch_for
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.types import Chunk, Reading, Source
from pincite_retriever.filters import scope_of
from pincite_retriever.types import Filters

SIZE, PER_DOCUMENT, QUERIES = 1_000_000, 100, 100
FILTERS = {"none": 1, "50%": 2, "1%": 100, "0.01%": 10_000}  # one document in this many passes
COLD = """import sys, time, pincite
t = time.perf_counter(); s = pincite.open(sys.argv[1]); {}; print(time.perf_counter() - t)"""


def derive(source: Path, work: Path) -> None:
    with pincite.open(source) as store:
        sql = (
            "SELECT text, vector FROM chunks JOIN embeddings ON chunk_id = chunks.id JOIN vectors v ON v.id = vector_id"
        )
        rows = [(text.split(), vector) for text, vector in store.catalog.database.rows(sql)]
        real, chance = np.array([np.frombuffer(vector, "<f4") for _, vector in rows]), np.random.default_rng(0)
        queries = [" ".join(rows[each][0][:9]) for each in chance.integers(len(rows), size=QUERIES)]
        np.save(work / "queries.npy", store.gateway.embed_documents("minilm", queries).matrix)
    (work / "queries.json").write_text(json.dumps(queries))
    picks = chance.integers(len(rows), size=(SIZE, 3))
    np.save(
        work / "vectors.npy",
        np.concatenate([unit(np.float32([1, 0.7, 0.5]) @ real[part]) for part in np.split(picks, 100)]),
    )
    starts = (chance.random((SIZE, 3)) * np.array([max(len(words) - 10, 1) for words, _ in rows])[picks]).astype(int)
    mixes = zip(picks.tolist(), starts.tolist(), strict=True)
    (work / "texts.txt").write_text(
        "\n".join(" ".join(" ".join(rows[row][0][at : at + 10]) for row, at in zip(*mix, strict=True)) for mix in mixes)
    )


def build(work: Path, size: int) -> Path:
    vectors, texts = np.load(work / "vectors.npy", mmap_mode="r"), (work / "texts.txt").read_text().split("\n")
    with pincite.open(work / f"store{size}") as store:
        catalog, space = store.catalog, store.gateway.space("minilm")
        if not catalog.spaces.all():
            catalog.spaces.add(space)
            catalog.database.rows("PRAGMA cache_size = -2000000")
            catalog.database.rows("PRAGMA wal_autocheckpoint = 200000")
            for number, start in enumerate(range(0, size, PER_DOCUMENT)):
                chunks = [Chunk(text) for text in texts[start : start + PER_DOCUMENT]]
                metadata = {name: number % every == 0 for name, every in FILTERS.items()}
                catalog.documents.store_added([(Reading(Source(f"d{number}", 1, 1), "-", chunks), metadata)], "1")
            for start in range(0, size, 20_000):
                rows = catalog.database.rows("SELECT hash FROM chunks WHERE id > ? ORDER BY id LIMIT 20000", [start])
                catalog.embeddings.store(
                    Lane.all_of(space)[0], [key for (key,) in rows], vectors[start : start + 20_000]
                )
            started = time.perf_counter()
            store.index()
            print(
                f"Both indexes of {size:,} chunks were built in {time.perf_counter() - started:.0f} s.", file=sys.stderr
            )
        return store.folder


def timed(work: Callable[[Any], Any], inputs: Iterable[Any]) -> tuple[float, list[Any]]:
    times, results = [], []
    for each in inputs:
        started = time.perf_counter()
        results.append(work(each))
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times), results


def recall(found: list[Any], truth: list[Any]) -> float:
    return statistics.mean(len({*ours} & {*theirs}) / 10 for ours, theirs in zip(found, truth, strict=True))


def main(data: Path, work: Path) -> None:
    if not (work / "texts.txt").exists():
        work.mkdir(parents=True, exist_ok=True)
        evaluate(data / "scifact", store=work.parent / "eval")
        derive(scratch_for((data / "scifact").resolve(), "minilm", work.parent / "eval") / "store", work)
    small, large = build(work, SIZE // 10), build(work, SIZE)
    vectors, queries = np.load(work / "vectors.npy"), np.load(work / "queries.npy")
    words, scores = json.loads((work / "queries.json").read_text()), queries @ vectors.T
    flat = faiss.IndexFlatIP(vectors.shape[1])
    flat.add(vectors)
    flat_ms, _ = timed(lambda query: flat.search(query[None], 10), queries[:30])
    flat.reset()

    rows, truths = [], {}
    with pincite.open(large) as store:
        embedded = [store.gateway.embed(pincite.EmbedRequest("", "minilm", text)) for text in words]
        reader = store.reader()
        for name, every in FILTERS.items():
            allowed = np.flatnonzero(np.arange(SIZE) // PER_DOCUMENT % every == 0)
            truths[name] = (allowed[np.argpartition(-scores[:, allowed], 10)[:, :10]] + 1).tolist()
            scope = scope_of(reader, reader.summary(), Filters(metadata={name: True})) if every > 1 else None
            # The first pass may wait for the disk, as candidates are scored from the catalog. Flat is all in memory.
            (first, _), (ms, found) = (
                timed(partial(reader.search_vectors, k=10, scope=scope), embedded) for _ in range(2)
            )
            rows.append(
                [
                    f"{1 / every:.4%}".rstrip("0%").rstrip(".") + "%",
                    *(f"{t:.2f} ({flat_ms / t:.1f}x)" for t in (first, ms)),
                    f"{recall(found, truths[name]):.3f}",
                ]
            )
        table([f"Filter passes (Flat: {flat_ms:.1f} ms)", "First pass, ms", "Second pass, ms", "Recall@10"], rows)
        first_ms, whole_ms = (timed(store.search, words)[0] for _ in range(2))
        known = dict(zip(words, embedded, strict=True))
        store.gateway.embed = lambda request, probes: known[request.input]  # as LanceDB is, it is given the vector
        hybrid_ms, _ = timed(store.search, words)
    print(f"\nHybrid: {first_ms:.1f} ms on a first pass, {whole_ms:.1f} on a second, {hybrid_ms:.1f} given the vector.")

    with serving([*PINCITE, "serve", "--port", "{port}", "--store", large], "/healthz") as (url, server):
        for text in words:
            httpx.post(f"{url}/v1/search", json={"query": text}, trust_env=False).raise_for_status()
        print(
            f"The server holds {server.memory_info().rss >> 20} MB, and the raw vectors are {vectors.nbytes >> 20} MB."
        )
    rows = []
    for name, call in [
        ("Open", "pass"),
        ("Open and search", "s.search('cell')"),
        ("Open and add one", "s.add(str(t), f'Note {t}.')"),
    ]:
        a, b = (
            statistics.median(float(output([sys.executable, "-c", COLD.format(call), each])) for _ in range(3))
            for each in (small, large)
        )
        rows.append([name, f"{a:.3f}", f"{b:.3f}", f"{b / a:.2f}x"])
    table(["In a new process, s", "100,000", "1,000,000", "Ratio"], rows)
    if "--alone" not in sys.argv:
        lance = json.loads(output([peer_python("lancedb"), PEERS / "with_lancedb.py", work]))
        rows = [
            [
                f"LanceDB, {each['probes']} probes",
                f"{each['ms']:.1f} ({each['ms'] / hybrid_ms:.1f}x)",
                f"{recall(each['found'], truths['none']):.3f}",
            ]
            for each in lance
        ]
        table(["Peer", "Hybrid, ms, given the vector", "Recall@10"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]) / "scale")
