"""Keeps out what the user has removed, until that very path is named again.

A path is not enough to recognise a removed file. Its folder may be renamed, and a new file may be saved under its name.
So a tombstone also has the file's identity, its place and its content, and a file is the removed one if:

- it has the same identity, as after a rename or an edit; or
- it is in the same place and its text is alike, since many editors save by writing a new file over the old one; or
- it has the same bytes and the removed one is gone, as after a move to another drive.
"""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.tombstones import Tombstone
from pincite_indexer.sources.identity import are_alike, identity_of, place_of, simhash
from pincite_indexer.terms import key_terms
from pincite_indexer.types import Chunk, Document, Passage, Reading, Source

SAMPLED_FILES, SAMPLED_BYTES = 8, 2**16


class Removed:
    """Matches the files and folders of one sync against the tombstones."""

    def __init__(self, catalog: Catalog, named: Iterable[str]) -> None:
        self._catalog, self._named = catalog, set(named)
        self._tombstones = catalog.tombstones.all()
        self._by_clue: dict[str, list[Tombstone]] = defaultdict(list)
        for tombstone in self._tombstones:
            for clue in _clues(tombstone):
                self._by_clue[clue].append(tombstone)
        # A path that was absent when its tombstone was written may have been a folder.
        self._has_folders = any(each.is_folder or not (each.identity or each.digest) for each in self._tombstones)

    def covers_folder(self, path: str) -> bool:
        if not self._has_folders:
            return False
        seen = _folder_tombstone(Path(path))
        return self._match(seen, lambda: seen._replace(digest=_folder_digest(Path(path))))

    def covers_unchanged(self, source: Source) -> bool:
        """Whether this is a removed file that has not changed since, and so need not be read to be recognised."""
        at_path = self._by_clue.get(source.path, ()) if source.path not in self._named else ()
        return any(each.stamp == source.stamp != "" and not each.is_deleted for each in at_path)

    def covers(self, reading: Reading) -> bool:
        if not self._tombstones or self._catalog.locations.is_upload(reading.source.path):
            return False
        seen = _file_tombstone(reading.source, reading.digest)
        return self._match(seen, lambda: seen._replace(simhash=_simhash(reading.chunks)))

    def note_deletions(self, was_synced: Callable[[str], bool]) -> None:
        """Once a removed file has been seen to be deleted, its name is free for a new one."""
        deleted = [
            each._replace(is_deleted=True)
            for each in self._catalog.tombstones.all()
            if not each.is_deleted and was_synced(each.path) and not os.path.lexists(each.path)
        ]
        self._catalog.tombstones.replace([], deleted)

    def _match(self, seen: Tombstone, add_hashes: Callable[[], Tombstone]) -> bool:
        """Decide whether what was seen is something removed, and bring the tombstones up to date with it."""
        candidates = {each for clue in _clues(seen) for each in self._by_clue.get(clue, ())}
        if not candidates:
            return False
        seen = add_hashes()  # Hashing is slow, so it is done only when there is a candidate.
        matches = [each for each in candidates if self._is_same(each, seen)]
        if seen.path in self._named:
            self._catalog.tombstones.replace([*matches, *(each for each in candidates if each.path == seen.path)], [])
            return False
        # A file that could not be read this time keeps the hash of its earlier text.
        seen = seen._replace(simhash=seen.simhash or next((each.simhash for each in matches if each.simhash), None))
        outdated = [each for each in matches if not os.path.lexists(each.path)]
        # If the removed file was renamed and another took its name, it may still turn up later in this sync.
        displaced = [each._replace(is_deleted=True) for each in candidates if each.path == seen.path]
        if matches != [seen]:
            self._catalog.tombstones.replace(outdated, [seen] if matches else displaced)
        return bool(matches)

    def _is_same(self, removed: Tombstone, seen: Tombstone) -> bool:
        if removed.identity and removed.identity == seen.identity:
            return True
        if not removed.is_deleted and (removed.path == seen.path or (removed.place and removed.place == seen.place)):
            # With no text or no identity to compare, it is safer to treat the file as the removed one.
            if not (removed.simhash and seen.simhash and removed.identity and seen.identity):
                return True
            if are_alike(removed.simhash, seen.simhash):
                return True
        has_moved = removed.path == seen.path or not os.path.lexists(removed.path)
        if removed.digest and removed.digest == seen.digest and has_moved:
            return not self._catalog.documents.has_content(removed.digest)  # An indexed twin shows that it is a copy.
        return False


def tombstone_for(catalog: Catalog, path: Path, document: Document | None) -> Tombstone:
    """The tombstone of the file or folder that the user is removing."""
    if path.is_dir():
        return _folder_tombstone(path)._replace(digest=_folder_digest(path))
    if document is None:
        return _file_tombstone(Source(str(path), 0, 0), None)
    passages = catalog.chunks.passages(document.chunk_ids)
    source = Source(document.path, document.size or 0, 0, catalog.documents.stamp(document.id))
    return _file_tombstone(source, document.digest)._replace(simhash=_simhash(passages))


def _folder_tombstone(folder: Path) -> Tombstone:
    return Tombstone(str(folder), is_folder=True, identity=identity_of(folder), place=place_of(folder))


def _folder_digest(folder: Path) -> str | None:
    """A checksum of the first few files in a folder, which is enough to recognise a copy of the folder."""
    sample = b""
    with suppress(OSError):
        for file in islice(_files_in(folder), SAMPLED_FILES):
            with file.open("rb") as stream:
                sample += os.fsencode(file.relative_to(folder)) + stream.read(SAMPLED_BYTES)
    return hashlib.sha256(sample).hexdigest() if sample else None


def _files_in(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not (entry.name.startswith(".") or entry.is_symlink()):
            yield from _files_in(entry) if entry.is_dir() else [entry] if entry.is_file() else []


def _file_tombstone(source: Source, digest: str | None) -> Tombstone:
    path = Path(source.path)
    digest = digest if digest and source.size else None  # All empty files have the same digest, so it proves nothing.
    return Tombstone(source.path, stamp=source.stamp, identity=identity_of(path), place=place_of(path), digest=digest)


def _simhash(chunks: Iterable[Chunk | Passage]) -> bytes | None:
    return simhash({term for chunk in chunks for term in key_terms(chunk.text or "")})


def _clues(tombstone: Tombstone) -> list[str]:
    """The keys under which a tombstone is looked up. A folder is compared by content only with those of its name."""
    content = f"a folder named {Path(tombstone.path).name}" if tombstone.is_folder else tombstone.digest
    return [clue for clue in (tombstone.path, tombstone.identity, tombstone.place, content) if clue]
