"""The frame that each search stack is run in: `index FOLDER STORE`, or `search STORE` with queries on stdin."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ROOM = 254  # the model's window, less its two marks
WARM_UP = 20


def pages(folder: Path) -> Iterator[tuple[str, int, str]]:
    import pymupdf

    for file in sorted(folder.rglob("*.pdf")):
        with pymupdf.open(file) as document:
            for page in document:
                yield str(file), page.number + 1, page.get_text()


def chunks(folder: Path, count: Callable[[list[str]], list[int]]) -> Iterator[tuple[str, int, str]]:
    """Each page's lines, packed up to the model's window with no overlap."""
    for path, page, text in pages(folder):
        lines = text.splitlines(keepends=True)
        chunk, size = "", 0
        for line, tokens in zip(lines, count(lines) if lines else [], strict=True):
            if size + tokens > ROOM and chunk:
                yield path, page, chunk
                chunk, size = "", 0
            chunk, size = chunk + line, size + tokens
        if chunk.strip():
            yield path, page, chunk


def main(index: Callable[[Path, Path], object], searcher: Callable[[Path], Callable[[str], object]]) -> None:
    command, *paths = sys.argv[1:]
    if command == "index":
        index(*map(Path, paths))
        return
    search, times = searcher(Path(paths[0])), []
    for query in json.load(sys.stdin):
        started = time.perf_counter()
        search(query)
        times.append(time.perf_counter() - started)
    print(1000 * statistics.median(times[WARM_UP:]))
