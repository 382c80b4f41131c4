"""Pincite's search as other frameworks' retrievers. Each module needs the extra of its name."""

import logging
from typing import Any

from pincite.store import Store
from pincite_retriever.types import Hit

log = logging.getLogger("pincite")


def text_hits(store: Store, query: str, options: dict[str, Any]) -> list[Hit]:
    """Both frameworks hand what they retrieve to a prompt, so pictures are left out. Notes go to the log."""
    result = store.search(query, **options)
    for note in result.notes:
        log.warning("%s", note)
    return [hit for hit in result.hits if hit.text]


def metadata_of(hit: Hit) -> dict[str, Any]:
    return {"source": hit.path, "citation": hit.citation} | {
        name: getattr(hit, name) for name in ("page", "place", "headings", "boxes", "score")
    }
