"""Turns a filter into the set of documents and chunks that a search may look in."""

import fnmatch
import json
import os
import re
import unicodedata
from collections.abc import Callable, Hashable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

from pincite_indexer.backends import IndexReader
from pincite_indexer.backends.summary import Summary
from pincite_indexer.metadata import from_json
from pincite_indexer.types import Document, Scope
from pincite_retriever.metadata_filter import metadata_matcher
from pincite_retriever.types import Filters


def scope_of(reader: IndexReader, summary: Summary, filters: Filters) -> Scope | None:
    given = filters.filters()
    if not any(map(_is_set, given.values())):
        return None
    # As JSON, the conditions can be part of the cache's key. The only values that JSON lacks are dates and mappings.
    metadata = json.dumps(
        given.pop("metadata"), default=lambda it: it.isoformat() if isinstance(it, date) else dict(it)
    )
    given["documents"] = None if filters.documents is None else tuple(filters.documents)
    return _scope(reader, (summary.revision, Path.cwd()), metadata, **given)


@lru_cache(maxsize=32)
def _scope(reader: IndexReader, cache_key: Hashable, metadata: str, **filters: Any) -> Scope:
    """This tests every document, so its result is cached until the documents or the current folder change."""
    tests = conditions(Filters(metadata=json.loads(metadata), **filters)).values()
    return Scope.of([each for each in reader.documents() if all(test(each) for test in tests)])


def conditions(filters: Filters) -> dict[str, Callable[[Document], bool]]:
    """A test for each filter that is set, by the filter's name."""
    matches, described = path_matcher(filters.path or ""), metadata_matcher(filters.metadata or {})
    suffixes = tuple(f".{each.strip().strip('.*').lower()}" for each in (filters.type or "").split(","))

    chosen, folder = set(filters.documents or ()), plain(filters.folder or "").strip("/")

    def modified(document: Document) -> date:
        return date.fromtimestamp((document.modified_ns or 0) / 1e9)

    tests: dict[str, Callable[[Document], bool]] = {
        "path": lambda document: matches(document.path),
        "folder": lambda document: f"/{folder}/" in f"/{plain(document.path)}",
        "documents": lambda document: document.id in chosen,
        "metadata": lambda document: described(from_json(document.metadata)),
        "type": lambda document: document.path.lower().endswith(suffixes),
        "after": lambda document: modified(document) >= (filters.after or date.min),
        "before": lambda document: modified(document) < (filters.before or date.max),
    }
    return {name: test for name, test in tests.items() if _is_set(getattr(filters, name))}


def path_matcher(pattern: str) -> Callable[[str], bool]:
    """A pattern with no slash is for the file's name. One with a slash is for its path, or the end of it."""
    with suppress(ValueError):  # No user has a name with a null character in it, or one that is not Unicode.
        pattern = os.path.expanduser(pattern.strip())  # noqa: PTH111 - Path's own method refuses "~draft.txt".
    pattern = plain(pattern)
    if pattern.split("/")[0] in (".", ".."):
        pattern = plain(os.path.normpath(Path.cwd() / pattern))
    # The pattern is also tried as a plain name, so that "report [final].pdf" and the name of a folder both match.
    literal = f"/{pattern.strip('/')}/"
    globs = [pattern, f"*/{pattern}", f"*/{pattern.replace('**/', '')}"]
    glob = re.compile("|".join(map(fnmatch.translate, globs)))

    def matches(path: str) -> bool:
        path = plain(path)
        if literal in f"/{path}/":
            return True
        return bool(
            glob.match(path if "/" in pattern else path.rpartition("/")[2]) or fnmatch.fnmatchcase(path, pattern)
        )

    return matches


def plain(path: str) -> str:
    """A path as it is compared: in lower case, with single spaces, and with none at either end of a name."""
    spaced = " ".join(unicodedata.normalize("NFC", path.casefold()).replace(os.sep, "/").split())
    return spaced.replace(" /", "/").replace("/ ", "/")


def _is_set(value: object) -> bool:
    """An empty list of documents is a filter that nothing passes."""
    return bool(value.strip() if isinstance(value, str) else value) or isinstance(value, list | tuple)
