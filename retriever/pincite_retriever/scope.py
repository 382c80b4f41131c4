"""Turns a filter into the set of documents and chunks that a search may look in."""

import fnmatch
import os
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from pincite_indexer.catalog import Catalog
from pincite_indexer.types import Scope


def scope_of(catalog: Catalog, pattern: str) -> Scope:
    matches = path_matcher(pattern)
    documents = [document.id for document in catalog.documents.all() if matches(document.path)]
    return Scope(documents, catalog.chunks.ids_in(documents))


def path_matcher(pattern: str) -> Callable[[str], bool]:
    """A pattern with no slash is for the file's name. One with a slash is for its path, or the end of it."""
    pattern = _plain(os.path.expanduser(pattern))  # noqa: PTH111 - Path's own raises on "~draft.txt"
    if pattern.split("/")[0] in (".", ".."):
        pattern = _plain(os.path.normpath(Path.cwd() / pattern))
    # A literal matches itself, as "report [final].pdf" must, and a folder matches all that is in it.
    literal = f"/{pattern.strip('/')}/"
    globs = [pattern, f"*/{pattern}", f"*/{pattern.replace('**/', '')}"]
    glob = re.compile("|".join(map(fnmatch.translate, globs)))

    def matches(path: str) -> bool:
        path = _plain(path)
        if literal in f"/{path}/":
            return True
        return bool(
            glob.match(path if "/" in pattern else path.rpartition("/")[2])
            or fnmatch.fnmatchcase(path, pattern)
        )

    return matches


def _plain(path: str) -> str:
    return unicodedata.normalize("NFC", path).replace(os.sep, "/")
