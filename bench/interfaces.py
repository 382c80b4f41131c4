"""Every command, call, route and page, cold and warm: python -m bench.interfaces FOLDER WORK

The stores are the demo's, FOLDER's, and one of ten copies of FOLDER, in which every passage has nine twins.
"""

import base64
import itertools
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median
from urllib.parse import quote

import httpx

import pincite
from bench.harness import PINCITE, serving, table
from pincite.cli.servers import DEMO_SPACES, SAMPLE

FLOOR = "import faiss, onnxruntime, fastapi"
PICTURE = next((SAMPLE / "pictures").iterdir())
QUERIES = [
    *("how do I read a table from a file", "what is the default for missing values", "installing from source"),
    *("how long does a refund take", "which functions draw a plot", "setting an environment variable"),
    *("what happens when the chain slips", "converting text to numbers", "where are the options kept"),
]
PYTHON = "Python: the first call, then the median, ms"
Cases = dict[str, Callable[[str], object]]


def milliseconds(work: Callable[[str], object], count: int) -> Iterator[float]:
    for query in QUERIES[:count]:
        started = time.perf_counter()
        work(query)
        yield 1000 * (time.perf_counter() - started)


def commands(store: Path, file: str, scratch: Path) -> Cases:
    numbers = itertools.count()

    def run(*words: object) -> Callable[[str], object]:
        def command(query: str) -> None:
            filled = [str(word).format(query=query, new=scratch / str(next(numbers))) for word in words]
            subprocess.run([*PINCITE, "--store", store, *filled], check=True, capture_output=True, input=b"")

        return command

    def serve(query: str) -> None:
        with serving([*PINCITE, "serve", "--port", "{port}", "--store", store], "/readyz"):
            pass

    return {
        f'`python -c "{FLOOR}"`': lambda _: subprocess.run([sys.executable, "-c", FLOOR], check=True),
        "`--help`": run("--help"),
        "`search`": run("search", "{query}"),
        "`search --mode keyword`": run("search", "{query}", "--mode", "keyword"),
        "`search --rerank`": run("search", "{query}", "--rerank"),
        "`search --image`": run("search", "--image", PICTURE),
        "`ask`": run("ask", "{query}"),
        "`why`": run("why", "{query}", "--path", file),
        "`parse`, of the largest file": run("parse", file),
        "`index`, with no change": run("index"),
        "`status`": run("status"),
        "`spaces list`": run("spaces", "list"),
        "`traces`": run("traces"),
        "`doctor`": run("doctor"),
        "`backup`": run("backup", "{new}"),
        "`eval --generate 100`": run("eval", "{new}", "--generate", 100),
        "`mcp`, to start and stop": run("mcp"),
        "`serve`, until it is ready": serve,
    }


def calls(store: pincite.Store, file: str) -> Cases:
    passages = store.context(QUERIES[0])

    def add_many(query: str) -> None:
        store.add_many({"name": f"many/{query} {at}", "text": f"{query} {QUERIES[at % 9]} n{at}"} for at in range(100))

    return {
        "`search`": store.search,
        "`search`, filtered": lambda query: store.search(query, path=file),
        "`search`, a quoted phrase": lambda query: store.search(f'"{" ".join(query.split()[-2:])}"'),
        "`search`, k=1000": lambda query: store.search(query, k=1000),
        "`search`, reranked": lambda query: store.search(query, rerank=True),
        "`ask`": store.ask,
        "`why`": lambda query: store.why(query, file),
        "`context`": store.context,
        "`check`": lambda query: store.check(f"This says {query}.", passages),
        "`read`": lambda _: store.read(file),
        "`documents`": lambda _: store.documents(),
        "`outline`": lambda _: store.outline(file),
        "`page_picture`": lambda query: store.page_picture(file, QUERIES.index(query) % 2 + 1),
        "`status`": lambda _: store.status(),
        "`index`, with no change": lambda _: store.index(),
        "`add`": lambda query: store.add(query, query),
        "`remove`, of what `add` added": store.remove,
        "`add_many`, of 100": add_many,
        "`add_file`": lambda query: store.add_file(f"{query}.csv", f"Day,Task\nMonday,{query}".encode()),
    }


def removal(store: pincite.Store) -> Cases:
    files = iter(store.status().files)
    return {"`remove`, of a file": lambda _: store.remove(next(files).path)}


def requests(client: httpx.Client, document: int, file: str) -> Cases:
    def get(path: str) -> Callable[[str], object]:
        return lambda query: client.get(path.format(query=query, page=QUERIES.index(query) % 2 + 1)).raise_for_status()

    def post(path: str, body: Callable[[str], object]) -> Callable[[str], object]:
        return lambda query: client.post(path, json=body(query)).raise_for_status()

    picture = base64.b64encode(PICTURE.read_bytes()).decode()
    embed, call = {"request_id": "", "space_id": "minilm"}, {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
    return {
        "`POST /v1/search`": post("/v1/search", lambda query: {"query": query}),
        "`POST /v1/search`, by picture": post("/v1/search", lambda _: {"image": picture}),
        "`POST /v1/ask`": post("/v1/ask", lambda query: {"question": query}),
        "`POST /v1/chat/completions`, `pincite`": post(
            "/v1/chat/completions", lambda query: {"model": "pincite", "messages": [{"role": "user", "content": query}]}
        ),
        "`POST /v1/context`": post("/v1/context", lambda query: {"query": query}),
        "`POST /mcp`, `search`": post(
            "/mcp", lambda query: call | {"params": {"name": "search", "arguments": {"query": query}}}
        ),
        "`GET /v1/documents`": get("/v1/documents"),
        "`GET /v1/documents/NAME`": get(f"/v1/documents/{quote(file, safe='')}?page={{page}}"),
        "`POST /v1/embed`": post("/v1/embed", lambda query: embed | {"input": {"type": "text", "text": query}}),
        "`POST /v1/embeddings`": post("/v1/embeddings", lambda query: {"model": "minilm", "input": query}),
        "`GET /v1/capabilities`": get("/v1/capabilities"),
        "`GET /metrics`": get("/metrics"),
        "Home page": get("/"),
        "Results page": get("/?q={query}"),
        "A page's picture": get(f"/documents/{document}/pages/{{page}}.jpg"),
        "The reader": get(f"/reader/{document}?q={{query}}&page={{page}}"),
        "Ask page": get("/ask?q={query}"),
        "Library": get("/library"),
        "A document's page": get(f"/library/{document}?page={{page}}"),
        "Inside": get("/inside?q={query}"),
        "Inside, spaces": get("/inside/spaces?q={query}"),
        "Inside, traces": get("/inside/traces"),
        "API reference": get("/docs"),
    }


def main(folder: Path, work: Path) -> None:
    for copy in range(10):
        if not (target := work / "tenfold" / str(copy)).exists():
            shutil.copytree(folder, target)
    rows: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    header = []
    for name, source in [("demo", SAMPLE), ("once", folder), ("ten times", work / "tenfold")]:
        home, scratch = work / name, work / "scratch"
        shutil.rmtree(home, ignore_errors=True)
        with pincite.open(home) as store:
            header.append(f"{store.index(source, spaces=DEMO_SPACES).chunks:,} chunks")
            largest = max((each for each in store.status().files if each.pages), key=lambda each: each.chunks)

        def time_each(interface: str, cases: Cases, count: int = len(QUERIES)) -> None:
            for case, work in cases.items():
                first, *rest = milliseconds(work, count)
                rows[interface][case].append(f"{first:.0f}, then {median(rest):.1f}")

        for case, command in commands(home, largest.path, scratch).items():
            rows["Command, in a new process, ms"][case].append(f"{median(milliseconds(command, 3)):.0f}")
        shutil.rmtree(scratch)
        with pincite.open(home) as store:
            time_each(PYTHON, calls(store, largest.path))
        with (
            serving([*PINCITE, "serve", "--port", "{port}", "--store", home], "/readyz") as (url, _),
            httpx.Client(base_url=url, trust_env=False, timeout=60) as client,
        ):
            time_each("HTTP: the first request, then the median, ms", requests(client, largest.id, largest.path))
        with pincite.open(home) as store:  # last, as it changes the store
            time_each(PYTHON, removal(store), 3)
    for interface, cases in rows.items():
        table([interface, *header], [[case, *cells] for case, cells in cases.items()])


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]).resolve())
