"""Adds entries to the keyword indexes and deletes them, in one commit to each index. The caller holds the lock."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import orjson
from tantivy import DocAddress, FieldType, Index, IndexWriter, Query

from pincite_indexer.backends.embedded import keyword_entries
from pincite_indexer.backends.embedded.keyword_entries import SCHEMA
from pincite_indexer.backends.summary import ChunkMap
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import Watermark
from pincite_indexer.keywords import Level
from pincite_indexer.keywords.entries import entries

# Each level has its own index, because BM25 weighs a word by how rare it is among the index's entries.
LEVELS: tuple[Level, ...] = ("chunks", "pages")
SEGMENT_FILES = "?" * 32 + ".*"  # Tantivy names each file by the 32-digit ID of its segment.


def advance(catalog: Catalog, indexes: Sequence[Index], old: Watermark, new: Watermark) -> set[str]:
    """Apply the catalog's changes between two watermarks, and return the languages of the documents that were added."""
    with _writers(indexes) as writers:
        removed = catalog.chunks.removed_between(old.removals, new.removals) if old.chunks else []
        for writer in writers:
            if not old.chunks:  # An empty watermark asks for a rebuild.
                writer.delete_all_documents()
                continue
            # A crash before the watermark was saved leaves entries past it, which must not be added twice.
            writer.delete_documents_by_query(Query.range_query(SCHEMA, "chunk", FieldType.Integer, old.chunks + 1))
            if removed:
                writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "chunk", removed))
        added = range(old.chunks + 1, new.chunks + 1)
        return _add(catalog, writers, added, [added, added])


def purge(catalog: Catalog, indexes: Sequence[Index], folder: Path) -> None:
    """Wipe deleted entries from the disk, by moving the live entries of their segments into a new segment.

    Tantivy only marks an entry as deleted and has no call to merge it away, but it drops a segment with no live entry.
    """
    neighbours = [
        _in_segments_with_deletes(index, folder / level) for index, level in zip(indexes, LEVELS, strict=True)
    ]
    if not any(neighbours):
        return
    owners = set(map(ChunkMap(catalog.documents.ranges()).owner, neighbours[0] | neighbours[1]))
    with _writers(indexes) as writers:
        for writer, chunk_ids in zip(writers, neighbours, strict=True):
            writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "chunk", list(chunk_ids)))
        for document in catalog.documents.get(sorted(owners)):
            _add(catalog, writers, document.chunk_ids, neighbours)


def sweep(folder: Path) -> list[Path]:
    """Delete the files of the segments that an index no longer has, and return any that could not be deleted."""
    try:
        live = {segment["segment_id"].replace("-", "") for segment in _segments(folder)}
    except (OSError, ValueError, KeyError):  # The index is missing or damaged, and will be built again.
        live = set()
    left = []
    for file in folder.glob(SEGMENT_FILES):
        try:
            if file.name[:32] not in live:
                file.unlink(missing_ok=True)
        except OSError:
            left.append(file)
    return left


def _segments(folder: Path) -> list[dict[str, Any]]:
    """List an index's segments in the order in which a searcher numbers them."""
    return list(orjson.loads((folder / "meta.json").read_bytes())["segments"])


def _in_segments_with_deletes(index: Index, folder: Path) -> set[int]:
    addresses = [
        DocAddress(number, position)
        for number, segment in enumerate(_segments(folder))
        if segment["deletes"]
        for position in range(segment["max_doc"])
    ]
    return set(cast("list[int]", index.searcher().fast_field_values("chunk", addresses)))


def _add(catalog: Catalog, writers: list[IndexWriter], run: range, wanted: Sequence[Container[int]]) -> set[str]:
    """Index the documents in a run of chunk IDs, and return their languages. Each level gets only its `wanted` IDs."""
    languages = set()
    for document_id in catalog.chunks.documents_between(run.start - 1, run.stop - 1):
        for document in catalog.documents.get([document_id]):
            languages.add(document.language)
            for level, entry in entries(document, catalog.chunks.passages(document.chunk_ids)):
                if entry.chunks.start in wanted[at := LEVELS.index(level)]:
                    writers[at].add_document(keyword_entries.document_of(entry, document.id))
    return languages


@contextmanager
def _writers(indexes: Sequence[Index]) -> Iterator[list[IndexWriter]]:
    writers = [index.writer(heap_size=50_000_000, num_threads=1) for index in indexes]
    yield writers
    for index, writer in zip(indexes, writers, strict=True):
        writer.commit()
        writer.garbage_collect_files()
        writer.wait_merging_threads()
        index.reload()
