"""What a reader that holds its documents in memory does in place of the catalog's queries."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence

from pincite_indexer.short_names import short_name
from pincite_indexer.sources.paths import folded
from pincite_indexer.types import Description, Document


def described(document: Document, backwards: str, all_in_order: Sequence[str]) -> Description:
    """`backwards` is its reversed path, and `all_in_order` are those of all the documents, sorted."""
    at = bisect_left(all_in_order, backwards)
    neighbours = [each for each in all_in_order[max(at - 1, 0) : at + 2] if each != backwards]
    return Description(short_name(backwards, *neighbours), document.metadata, document.digest)


def find_among(documents: Iterable[Document], text: str, offset: int, limit: int) -> tuple[list[Document], int]:
    found = [document for document in documents if folded(text) in folded(document.path)]
    return sorted(found, key=lambda each: (each.error is None, -each.id))[offset : offset + limit], len(found)
