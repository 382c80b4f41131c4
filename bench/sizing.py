"""What a page, a chunk and a document each cost: python -m bench.sizing FOLDER"""

import json
import os
import shutil
import sys
import tempfile
import time
import tracemalloc
from collections import defaultdict
from pathlib import Path

import pincite
from bench.engines import MilvusLite
from bench.harness import table
from pincite_gateway.system.cores import CORES
from pincite_indexer.catalog.documents import Documents
from pincite_indexer.catalog.embeddings import Embeddings
from pincite_indexer.progress import Advance
from pincite_indexer.types import Document, PageStatus

DOCUMENTS = 20_000


def size(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def main(folder: Path) -> None:
    started: dict[str, float] = {}
    writing: dict[str, float] = defaultdict(float)

    def progress(name: str, total: int) -> Advance:
        started[name.split()[0]] = time.perf_counter()
        return int

    for table_class in (Documents, Embeddings):  # the two writes that only the one writer can make

        def timed(*arguments: object, store=table_class.store) -> object:
            before = time.thread_time()
            result = store(*arguments)
            writing["catalog"] += time.thread_time() - before
            return result

        table_class.store = timed

    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "store")
        with pincite.open(home) as store:
            report = store.index(folder, progress=progress)
            ended, pages, chunks = time.perf_counter(), sum(report.pages.values()), report.chunks
            store.catalog.database.reclaim()
        shutil.rmtree(home / "keywords")
        with pincite.open(home) as store:
            before = time.process_time()
            store.backend.catch_up()
            keywords = time.process_time() - before
        rows = [
            ["Chunks on a page", f"{chunks / pages:.1f}"],
            [
                "Reading a page, ms of one core",
                f"{1000 * CORES * (started['Embedding'] - started['Reading']) / pages:.1f}",
            ],
            ["Embedding a chunk, ms of one core", f"{1000 * CORES * (ended - started['Embedding']) / chunks:.1f}"],
            ["Writing a chunk and its vector to the catalog, ms", f"{1000 * writing['catalog'] / chunks:.2f}"],
            ["Adding a chunk to Tantivy, ms", f"{1000 * keywords / chunks:.2f}"],
            [
                "A chunk in the catalog, with its vector, kB",
                f"{(home / 'catalog.sqlite').stat().st_size / chunks / 1000:.1f}",
            ],
            ["A chunk in Tantivy, kB", f"{size(home / 'keywords') / chunks / 1000:.1f}"],
        ]
        with MilvusLite(Path(scratch, "milvus")) as milvus:
            os.environ["PINCITE_MILVUS_URL"] = milvus.url
            with pincite.open(home) as store:
                before = time.process_time()
                store.index()
                rows += [
                    [
                        "Sending a chunk to Milvus, ms of the indexer",
                        f"{1000 * (time.process_time() - before) / chunks:.2f}",
                    ]
                ]
            rows += [["A chunk in Milvus Lite, kB", f"{size(Path(scratch, 'milvus')) / chunks / 1000:.1f}"]]

    # What a stateless retriever keeps of each document, as it is after being read from JSON.
    tracemalloc.start()
    records = [
        (
            Document(
                number,
                f"/documents/2024/report {number}.pdf",
                10**6,
                10**18,
                f"{number:064}",
                "3",
                None,
                "en",
                "",
                number,
                9,
                0,
                None,
            ),
            {page: PageStatus(**json.loads('{"state": "text"}')) for page in range(1, 11)},
        )
        for number in range(DOCUMENTS)
    ]
    in_memory = tracemalloc.get_traced_memory()[0] / len(records)
    rows.append(["A document of ten pages in a stateless retriever's memory, kB", f"{in_memory / 1000:.1f}"])
    table(["Cost", "Measured"], rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
