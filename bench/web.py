"""The UI's pages beside the search API, idle and while indexing: python -m bench.web FOLDER"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import httpx

import pincite
from bench.harness import PINCITE, serving, table
from bench.indexing import queries_from
from bench.peers.stack import pages
from pincite_indexer.types import Chunk, Reading, Source


def main(folder: Path) -> None:
    queries = queries_from([text for _, _, text in pages(folder)])

    def median_ms(get: Callable[[str], httpx.Response], count: int = 200) -> float:
        times = []
        for query in queries[:count]:
            started = time.perf_counter()
            get(query).raise_for_status()
            times.append(1000 * (time.perf_counter() - started))
        return statistics.median(times)

    with tempfile.TemporaryDirectory() as scratch, pincite.open(scratch) as store:
        store.index(folder)
        command = [*PINCITE, "serve", "--port", "{port}", "--store", scratch]
        with serving(command, "/healthz") as (url, _), httpx.Client(base_url=url, trust_env=False) as client:

            def api(query: str) -> httpx.Response:
                return client.post("/v1/search", json={"query": query})

            times = {
                "POST /v1/search": median_ms(api),
                "The results page": median_ms(lambda query: client.get("/", params={"q": query})),
            }
            with subprocess.Popen(
                [*PINCITE, "spaces", "add", "e5-small", "--store", scratch], stderr=subprocess.DEVNULL
            ) as other:
                time.sleep(2)
                times["POST /v1/search, while another process embeds"] = median_ms(api)
                other.kill()
            store.drop_space("e5-small")
            client.post("/library", files=[("files", (file.name, file.read_bytes())) for file in folder.glob("*.pdf")])
            times["POST /v1/search, while the server indexes uploads"] = median_ms(api)
            while "data-busy" in client.get("/library").text:
                time.sleep(0.5)
            for number in range(10_000):
                store.catalog.documents.store(Reading(Source(f"note {number}", 1, 1), "-", [Chunk("A note.")]), "1")
            store.index()
            times["The library, at 10,000 documents"] = median_ms(lambda _: client.get("/library"), 30)
    table(
        ["Request", "Median, ms"],
        [[name, f"{ms:.1f} ({ms / times['POST /v1/search']:.1f}x)"] for name, ms in times.items()],
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
