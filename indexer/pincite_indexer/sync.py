"""The quick half of indexing: brings the catalog and the keyword index in line with the files."""

import logging
import os
import time
from dataclasses import dataclass, field
from functools import partial

from pincite_gateway.ruler import Ruler
from pincite_indexer.catalog.documents import Document
from pincite_indexer.indexes import Indexes
from pincite_indexer.progress import Progress
from pincite_indexer.reading import read_file
from pincite_indexer.types import Reading, Source
from pincite_indexer.walk import Found
from pincite_indexer.workers import run_in_workers

log = logging.getLogger("pincite")

GUESSED = ", with tokens guessed"  # ends the recipe of a file that was cut with no tokenizer
KEYWORD_INTERVAL_SECONDS = 5  # in a long run, what has been read becomes searchable this often


@dataclass
class Changes:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    failed: dict[str, str] = field(default_factory=dict)  # path: reason


def sync(indexes: Indexes, walks: list[Found], ruler: Ruler, recipe: str, progress: Progress) -> Changes:
    documents = indexes.catalog.documents
    known = {path: document for found in walks for path, document in documents.under(str(found.root)).items()}
    present = {source.path: source for found in walks for source in found.files}
    problems = {path: reason for found in walks for path, reason in found.problems.items()}
    stale = [source for source in present.values() if not _is_current(known.get(source.path), source, recipe)]
    changes = Changes(unchanged=len(present) - len(stale))

    def fail(path: str, reason: str) -> None:
        log.warning("Could not read %s: %s.", path, reason)
        documents.fail(path, reason)
        changes.failed[path] = reason

    for path, reason in problems.items():
        fail(path, reason)
    if stale:
        advance = progress(
            f"Reading {len(stale):,} file{'s' * (len(stale) > 1)}", sum(s.size + 1 for s in stale)
        )
        stale.sort(key=lambda source: -source.size)  # so that no core is left with a big file at the end
        due = time.monotonic() + KEYWORD_INTERVAL_SECONDS
        for reading in run_in_workers(partial(read_file, ruler=ruler), stale, _lost):
            path = reading.source.path
            if reading.error:
                fail(path, reading.error)
            else:
                documents.store(reading, recipe)
                if path in known and known[path].digest:
                    changes.updated += 1
                else:
                    changes.added += 1
            advance(reading.source.size + 1)
            if time.monotonic() > due:
                indexes.keywords.catch_up()
                due = time.monotonic() + KEYWORD_INTERVAL_SECONDS

    unlisted = tuple(
        path + os.sep for path in problems
    )  # a folder that cannot be listed has not been emptied
    gone = [
        d.id for path, d in known.items() if path not in present and not (path + os.sep).startswith(unlisted)
    ]
    documents.remove(gone)
    changes.removed = len(gone)
    for found in walks:
        documents.note_root(str(found.root), found.skipped)
    indexes.keywords.catch_up()
    return changes


def _is_current(document: Document | None, source: Source, recipe: str) -> bool:
    if document is None or document.error:
        return False
    # With the tokenizer out of reach, a file that was cut properly is better left as it is.
    same_recipe = document.recipe in (recipe, recipe.removesuffix(GUESSED))
    return same_recipe and (document.size, document.modified_ns) == (source.size, source.modified_ns)


def _lost(source: Source, what_happened: str) -> Reading:
    return Reading(source, error=f"its reader {what_happened}")
