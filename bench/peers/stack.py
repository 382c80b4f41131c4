"""Each search stack's frame: `index FOLDER STORE`, or `search STORE` or `rank STORE` with queries on stdin."""

import json
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ROOM = 254  # the model's window, less its two marks
WARM_UP = 20


def pages(folder: Path, *, ocr: bool = False) -> Iterator[tuple[str, int, str]]:
    import pymupdf

    for file in sorted(folder.rglob("*.pdf")):
        with pymupdf.open(file) as document:
            for page in document:
                text = page.get_text()
                yield str(file), page.number + 1, read_scan(page) if ocr and not text.strip() else text


def read_scan(page: Any) -> str:
    """RapidOCR with its defaults."""
    import numpy as np
    import pymupdf

    zoom = 2000 / max(page.rect.width, page.rect.height)  # This is the most that it takes without scaling down.
    pixmap = page.get_pixmap(matrix=pymupdf.Matrix(zoom, zoom))
    pixels = np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width, 3)
    return "\n".join(_rapidocr()(np.ascontiguousarray(pixels[..., ::-1])).txts or ())


@cache
def _rapidocr() -> Any:
    from rapidocr import RapidOCR

    return RapidOCR()


def chunks(
    folder: Path, count: Callable[[list[str]], list[int]], *, ocr: bool = False
) -> Iterator[tuple[str, int, str]]:
    """Each page's lines, packed up to the model's window with no overlap."""
    for path, page, text in pages(folder, ocr=ocr):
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
    if command == "rank":
        print(json.dumps(list(map(search, json.load(sys.stdin)))))
        return
    for query in json.load(sys.stdin):
        started = time.perf_counter()
        search(query)
        times.append(time.perf_counter() - started)
    print(1000 * statistics.median(times[WARM_UP:]))
