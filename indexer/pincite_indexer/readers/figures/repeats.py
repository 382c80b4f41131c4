"""Chooses which of a document's pictures to scan: each only once, and none that recurs as a running header does."""

from collections import defaultdict
from typing import NamedTuple

MAX_FIGURES = 2_000  # Of one file, only the first figures up to this number are indexed.


class Sighting(NamedTuple):
    """One place where a figure is shown. It holds no pixels, so a list of them is small."""

    page: int | None
    digest: str
    hash: str
    is_prominent: bool


def worth_scanning(sightings: list[Sighting], pages: int) -> dict[str, int | None]:
    """Returns the page on which each figure first appears, by the figure's hash."""
    by_digest: dict[str, list[Sighting]] = defaultdict(list)
    for each in sightings:
        by_digest[each.digest].append(each)
    kept = [same[0] for same in by_digest.values() if not _is_running(same, pages)]
    return {each.hash: each.page for each in kept[:MAX_FIGURES]}


def _is_running(same: list[Sighting], pages: int) -> bool:
    """A prominent picture may be shown again to be discussed again, so it must be on half of the pages."""
    return len({each.page for each in same if each.page}) >= (max(3, pages / 2) if same[0].is_prominent else 2)
