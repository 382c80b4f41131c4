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

import orjson

from pincite_indexer.backends import IndexReader
from pincite_indexer.backends.summary import Summary
from pincite_indexer.types import Document, Scope
from pincite_retriever.types import Filters


def scope_of(reader: IndexReader, summary: Summary, filters: Filters) -> Scope | None:
    if not (filters.path or filters.type or filters.after or filters.before or filters.metadata):
        return None
    given = filters.filters()
    metadata = tuple(sorted((given.pop("metadata") or {}).items()))
    return _scope(reader, (summary.revision, Path.cwd()), metadata, **given)


@lru_cache(maxsize=32)
def _scope(reader: IndexReader, cache_key: Hashable, metadata: tuple[Any, ...], **filters: Any) -> Scope:
    """This tests every document, so its result is cached until the documents or the current folder change."""
    tests = conditions(Filters(metadata=dict(metadata), **filters)).values()
    found = [each for each in reader.documents() if all(test(each) for test in tests)]
    return Scope([each.id for each in found], [each.chunk_ids for each in found], any(each.images for each in found))


def conditions(filters: Filters) -> dict[str, Callable[[Document], bool]]:
    """A test for each filter that is set, by the filter's name."""
    matches = path_matcher(filters.path or "")
    suffixes = tuple(f".{each.strip(' .*').lower()}" for each in (filters.type or "").split(","))

    def modified(document: Document) -> date:
        return date.fromtimestamp((document.modified_ns or 0) / 1e9)

    def described(document: Document) -> bool:
        own = orjson.loads(document.metadata or "{}")
        return all(
            key in own and _as_text(own[key]) == _as_text(value) for key, value in (filters.metadata or {}).items()
        )

    tests: dict[str, Callable[[Document], bool]] = {
        "path": lambda document: matches(document.path),
        "metadata": described,
        "type": lambda document: document.path.lower().endswith(suffixes),
        "after": lambda document: modified(document) >= (filters.after or date.min),
        "before": lambda document: modified(document) < (filters.before or date.max),
    }
    return {name: test for name, test in tests.items() if getattr(filters, name)}


def path_matcher(pattern: str) -> Callable[[str], bool]:
    """A pattern with no slash is for the file's name. One with a slash is for its path, or the end of it."""
    with suppress(ValueError):  # No user has a name with a null character in it, or one that is not Unicode.
        pattern = os.path.expanduser(pattern)  # noqa: PTH111 - Path's own method refuses "~draft.txt".
    pattern = _plain(pattern)
    if pattern.split("/")[0] in (".", ".."):
        pattern = _plain(os.path.normpath(Path.cwd() / pattern))
    # The pattern is also tried as a plain name, so that "report [final].pdf" and the name of a folder both match.
    literal = f"/{pattern.strip('/')}/"
    globs = [pattern, f"*/{pattern}", f"*/{pattern.replace('**/', '')}"]
    glob = re.compile("|".join(map(fnmatch.translate, globs)))

    def matches(path: str) -> bool:
        path = _plain(path)
        if literal in f"/{path}/":
            return True
        return bool(
            glob.match(path if "/" in pattern else path.rpartition("/")[2]) or fnmatch.fnmatchcase(path, pattern)
        )

    return matches


def _as_text(value: object) -> str:
    """Values are compared as text, so that `--where year=2024` matches the number 2024."""
    return value if isinstance(value, str) else json.dumps(value)


def _plain(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace(os.sep, "/")
