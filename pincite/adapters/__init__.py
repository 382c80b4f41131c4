"""Offers Pincite's search and its parser to other frameworks. Each module needs the extra of the same name."""

import logging
import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from pincite.parsing import parse
from pincite.store import Store
from pincite_indexer.readers.blocks import Parsed
from pincite_indexer.sources.paths import AnyPath
from pincite_retriever.types import Hit

log = logging.getLogger("pincite")


def text_hits(store: Store, query: str, options: dict[str, Any]) -> list[Hit]:
    """Searches and logs the notes. Pictures are left out, because both frameworks put the hits into a text prompt."""
    options = options | {"pictures": False}
    result = store.search(query, **options)
    for note in result.notes:
        log.warning("%s", note)
    return result.hits


def metadata_of(hit: Hit) -> dict[str, Any]:
    """The document's own metadata comes first, so that no key of it can pose as the citation or the source."""
    return {**hit.metadata, "source": hit.path, "citation": hit.citation} | {
        name: getattr(hit, name) for name in ("page", "place", "headings", "boxes", "score")
    }


def pages_of(paths: Iterable[AnyPath], **options: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """The Markdown and the metadata of each page of these files. A file that has no pages counts as one."""
    for path in paths:
        parsed = parse(path, **options)
        for note in parsed.notes:
            log.warning("%s: %s", path, note)
        for page, blocks in groupby(parsed.blocks, lambda block: block.page):
            yield Parsed(list(blocks), []).markdown(), {"source": os.fspath(path)} | ({"page": page} if page else {})
