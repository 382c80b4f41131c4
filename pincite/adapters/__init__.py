"""Offers Pincite's search as a retriever in other frameworks. Each module needs the extra of the same name."""

import logging
from typing import Any

from pincite.store import Store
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
