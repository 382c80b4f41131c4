"""Writes the keyword indexes a shard at a time. The caller holds the lock.

Tantivy only marks an entry as deleted, so wiping its words means writing its segment again. Left alone, Tantivy would
merge segments until one held most of the store. So each segment is made in a scratch index and then moved into place,
and no writer ever opens the index that is searched.
"""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import orjson
from tantivy import Index, IndexWriter, Query

from pincite_indexer.backends.embedded import keyword_entries
from pincite_indexer.backends.embedded.keyword_entries import SCHEMA
from pincite_indexer.catalog import Catalog
from pincite_indexer.keywords import Level
from pincite_indexer.keywords.entries import entries
from pincite_indexer.types import Document

# Each level has its own index, because BM25 weighs a word by how rare it is among the index's entries.
LEVELS: tuple[Level, ...] = ("chunks", "pages")
SEGMENT_FILES = "?" * 32 + ".*"  # Tantivy names each file by the 32-digit ID of its segment.
SHARD_CHUNKS = 3_000  # A removal writes up to this many chunks again, however large the store is.
MOST_FULL_SHARDS = 100  # Each shard adds a little to a search's time, so a larger store than this has larger shards.
MERGED_AT_ONCE = 6
Segment = dict[str, Any]  # This is a segment's record in Tantivy's meta.json.


class Shard(NamedTuple):
    """The whole documents that lie in one range of chunk IDs."""

    start: int
    stop: int
    size: int  # This counts its chunks as they were when it was written.
    segments: list[list[Segment]]  # These are by level. A shard seldom has more than one segment in each.
    languages: list[str]
    deleted: int = 0


def write(catalog: Catalog, folder: Path, start: int, stop: int) -> Iterator[Shard]:
    """Index the documents in a range of chunk IDs."""
    documents = catalog.documents.get(catalog.chunks.documents_between(start - 1, stop - 1))
    # A document that has changed since has new chunks, which lie beyond the range and are indexed by the next update.
    documents = sorted(
        (each for each in documents if start <= each.chunk_ids.start < stop), key=lambda it: it.chunk_ids.start
    )
    for batch in _batches(documents, capacity(catalog)):
        segments: list[list[Segment]] = [[] for _ in LEVELS]
        with _editing(folder, segments) as writers:
            for document in batch:
                for level, entry in entries(document, catalog.chunks.passages(document.chunk_ids)):
                    writers[LEVELS.index(level)].add_document(keyword_entries.document_of(entry, document.id))
        size, languages = sum(len(each.chunk_ids) for each in batch), sorted({each.language for each in batch})
        yield Shard(batch[0].chunk_ids.start, batch[-1].chunk_ids.stop, size, segments, languages)


def mark_deleted(folder: Path, shard: Shard, chunk_ids: list[int]) -> Shard:
    """This is quick, but leaves the words on the disk."""
    segments = list(shard.segments)
    with _editing(folder, segments) as writers:
        for writer in writers:
            writer.delete_documents_by_query(Query.term_set_query(SCHEMA, "chunk", chunk_ids))
    return shard._replace(segments=segments, deleted=shard.deleted + len(chunk_ids))


def merge_small(catalog: Catalog, folder: Path, shards: list[Shard]) -> list[Shard]:
    """Tiered merging: neighbours of like size become one, so each chunk is written again only a few times."""
    most = capacity(catalog)
    for at in reversed(range(len(shards) - 1)):
        for run in (shards[at : at + MERGED_AT_ONCE], shards[at : at + 2]):
            sizes = [each.size for each in run]
            # Two shards are merged as soon as that would make a full one. Smaller ones wait for more of their kind.
            is_due = len(run) == MERGED_AT_ONCE or (len(shards) > MERGED_AT_ONCE and sum(sizes) > most / 3)
            if len(run) > 1 and is_due and sum(sizes) <= most and max(sizes) <= 0.7 * sum(sizes):
                shards[at : at + len(run)] = write(catalog, folder, run[0].start, run[-1].stop)
                break
    return shards


def capacity(catalog: Catalog) -> int:
    return max(SHARD_CHUNKS, catalog.documents.count_chunks() // MOST_FULL_SHARDS)


def publish(folder: Path, shards: Sequence[Shard]) -> None:
    """Make the indexes consist of these shards."""
    for at, level in enumerate(LEVELS):
        _write_meta(folder / level, folder / level, [each for shard in shards for each in shard.segments[at]])


def files_of(folder: Path, shards: Sequence[Shard]) -> set[Path]:
    deletes = {_name(each): each["deletes"] for shard in shards for segments in shard.segments for each in segments}

    def is_live(name: str, _: str, rest: str) -> bool:
        return name in deletes and (not rest.endswith(".del") or rest == f"{(deletes[name] or {}).get('opstamp')}.del")

    return {file for file in _all_files(folder) if is_live(*file.name.partition("."))}


def sweep(folder: Path, shards: Sequence[Shard]) -> list[Path]:
    """Delete every file that is not of these shards, and return any that could not be deleted."""
    shutil.rmtree(folder / "scratch", ignore_errors=True)
    left = []
    for file in _all_files(folder) - files_of(folder, shards):
        try:
            file.unlink(missing_ok=True)
        except OSError:
            left.append(file)
    return left


def _all_files(folder: Path) -> set[Path]:
    return {file for level in LEVELS for file in (folder / level).glob(SEGMENT_FILES)}


def _batches(documents: Iterable[Document], most: int) -> Iterator[list[Document]]:
    batch, size = list[Document](), 0
    for document in documents:
        if batch and size + len(document.chunk_ids) > most:
            yield batch
            batch, size = [], 0
        batch.append(document)
        size += len(document.chunk_ids)
    yield from [batch] * bool(batch)


@contextmanager
def _editing(folder: Path, segments: list[list[Segment]]) -> Iterator[list[IndexWriter]]:
    """Lend a writer for each level, on a copy of its segments. The list is then updated to what they have become."""
    shutil.rmtree(scratch := folder / "scratch", ignore_errors=True)
    for level, own in zip(LEVELS, segments, strict=True):
        (scratch / level).mkdir(parents=True)
        for file in (each for segment in own for each in (folder / level).glob(f"{_name(segment)}.*")):
            shutil.copyfile(file, scratch / level / file.name)
        _write_meta(folder / level, scratch / level, own)
    writers = [Index.open(str(scratch / level)).writer(heap_size=50_000_000, num_threads=1) for level in LEVELS]
    yield writers
    with ThreadPoolExecutor() as pool:  # A commit is a third of the work, and each level's can have its own core.
        list(pool.map(IndexWriter.commit, writers))
    for at, (level, writer) in enumerate(zip(LEVELS, writers, strict=True)):
        writer.wait_merging_threads()
        segments[at] = orjson.loads((scratch / level / "meta.json").read_bytes())["segments"]
        for file in (scratch / level).glob(SEGMENT_FILES):
            if file.suffix == ".del" or not (folder / level / file.name).exists():
                file.replace(folder / level / file.name)
    shutil.rmtree(scratch, ignore_errors=True)


def _write_meta(like: Path, index: Path, segments: list[Segment]) -> None:
    """A file of deletions is named by its operation stamp, so the stamp must go on from the highest so far."""
    stamp = max((each["deletes"]["opstamp"] + 1 for each in segments if each["deletes"]), default=0)
    meta = orjson.loads((like / "meta.json").read_bytes()) | {"segments": segments, "opstamp": stamp}
    (draft := index / "meta.draft").write_bytes(orjson.dumps(meta))
    draft.replace(index / "meta.json")


def _name(segment: Segment) -> str:
    return str(segment["segment_id"]).replace("-", "")
