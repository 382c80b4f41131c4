"""Suggests the file that a `path` filter was meant to name, when it matches none."""

import heapq
from difflib import SequenceMatcher

from pincite_indexer.backends import IndexReader
from pincite_indexer.types import Document
from pincite_retriever.filters import conditions, path_matcher, plain
from pincite_retriever.types import Filters

SHORTLIST = 50  # Only this many names, those with the most letter pairs of the pattern, get the slow comparison.
LEAST_SIMILARITY = 0.5  # A name that is less alike than this is no misspelling of the pattern.


def suggestion(reader: IndexReader, filters: Filters) -> str:
    """A sentence that names the nearest file, after a space, or nothing if no file is near.

    Only a file that passes the other filters is named, so that one tenant never learns the names of another's files.
    """
    tests = conditions(filters)
    if not tests.pop("path", None):
        return ""
    allowed = [each for each in reader.documents() if all(test(each) for test in tests.values())]
    folder, _, name = plain(filters.path or "").rstrip("/").rpartition("/")
    in_folder = path_matcher(f"{folder}/*")
    if folder and (inside := [each for each in allowed if in_folder(each.path)]):
        nearest = _nearest(name, inside)
    else:
        nearest = _nearest(name, allowed)
    descriptions = reader.descriptions([nearest.id] if nearest else [])
    return "".join(f" The nearest file is {each.name}." for each in descriptions.values())


def _nearest(pattern: str, documents: list[Document]) -> Document | None:
    wanted = pattern.replace("*", "")
    if not (stem := _stem(wanted)):  # A pattern such as `*.pdf` names no file in particular.
        return None
    pairs = {wanted[at : at + 2] for at in range(min(len(wanted), 100))}
    names = {each: plain(each.path).rpartition("/")[2] for each in documents}

    def similarity(document: Document) -> float:
        """Extensions are left out, since many names share one. A name that holds the whole pattern is always near."""
        ratio = SequenceMatcher(None, stem, _stem(names[document])).ratio()
        return max(ratio, LEAST_SIMILARITY + ratio / 2) if stem in names[document] else ratio

    shortlist = heapq.nlargest(SHORTLIST, names, key=lambda each: sum(map(names[each].__contains__, pairs)))
    best = max(shortlist, key=similarity, default=None)
    return best if best and similarity(best) >= LEAST_SIMILARITY else None


def _stem(name: str) -> str:
    return name.rsplit(".", 1)[0]
