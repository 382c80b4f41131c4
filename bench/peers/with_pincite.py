"""Pincite's own hybrid search, timed in the same frame as its peers'."""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from stack import main

import pincite


def searcher(store: Path) -> Callable[[str], list[tuple[str, int | None]]]:
    search = pincite.open(store).search
    return lambda query: [(hit.path, hit.page) for hit in search(query).hits]


if sys.argv[1] == "add":
    texts = json.loads(Path(f"{sys.argv[2]}.json").read_text())
    pincite.open(sys.argv[2]).add_many({"name": str(number), "text": text} for number, text in enumerate(texts))
else:
    main(lambda folder, store: pincite.open(store).index(folder), searcher)
