"""Takes stock of a sync's folders: which files are there, and which places could not be looked at."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pincite_gateway.errors import InvalidRequest, NotFound
from pincite_gateway.system.disk import mounts
from pincite_indexer.catalog import Catalog
from pincite_indexer.pipeline.keep_out import Removed
from pincite_indexer.readers import can_read
from pincite_indexer.sources.drives import inode_of, is_absent
from pincite_indexer.sources.ignore import RulesAbove
from pincite_indexer.sources.paths import check_exists, is_text, lies_in, printable
from pincite_indexer.sources.walk import Walk, Walker


@dataclass
class Inventory:
    removed: Removed
    walks: list[Walk] = field(default_factory=list)
    unreachable: dict[str, str] = field(default_factory=dict)  # This says why each root or drive was not walked.
    mounts: dict[str, str] = field(default_factory=dict)  # This holds the inode of each drive below a root.
    vanished: list[str] = field(default_factory=list)  # These roots were deleted from within another root.

    def __post_init__(self) -> None:
        self.roots = {str(walk.root) for walk in self.walks}
        self._unseen = self.unreachable.keys() | {path for walk in self.walks for path in walk.problems}

    def has_seen(self, path: str) -> bool:
        """Whether this sync looked where the path would be. Only then can it say that the file is gone."""
        return lies_in(path, self.roots) and not lies_in(path, self._unseen)

    def record(self, catalog: Catalog) -> None:
        catalog.roots.forget(self.vanished)
        catalog.roots.record([walk for walk in self.walks if walk.root != catalog.locations.uploads], self.mounts)


def take_inventory(
    catalog: Catalog, paths: Sequence[Path], *, named: bool, patterns: Sequence[str], use_ignore_files: bool
) -> Inventory:
    """Walk these paths or, with none, all the store's roots. A removed path comes back if the user has `named` it."""
    known = catalog.roots.all()
    roots = _roots_to_sync(catalog, paths, known, named=named)
    drives = {path: inode for path, inode in catalog.roots.mounts().items() if lies_in(path, roots)}
    unreachable = {}

    def files_under(folder: str) -> list[str]:
        return [path for path, document in catalog.documents.under(folder).items() if document.digest]

    for path, inode in (drives | {root: known.get(root, "") for root in roots}).items():
        if not is_text(path):
            unreachable[printable(path)] = "its name is not valid UTF-8; rename it"
        elif Path(path).exists():
            if inode and is_absent(path, inode, files_under):
                unreachable[path] = _with_advice(
                    path, "it is not the folder that was indexed, and lacks most of its files"
                )
        elif is_absent(path, inode, files_under) if path in drives else not lies_in(str(Path(path).parent), roots):
            unreachable[path] = _with_advice(path, "there is no file or folder of that name")
    asked = [str(path) for path in paths]
    if named and asked and all(path in unreachable for path in asked):
        raise NotFound(f"Cannot index {asked[0]}: {unreachable[asked[0]]}.")

    removed = Removed(catalog, asked if named else ())
    above = RulesAbove(known.keys() | roots, patterns)
    walker = Walker(catalog.folder, can_read, removed.covers_folder, unreachable, use_ignore_files, above)
    walks, vanished = [], []
    for root in filter(is_text, roots):
        if lies_in(root, unreachable):
            continue
        if not Path(root).exists():
            vanished.append(root)
        elif (walk := walker.walk(Path(root))).refusal:
            unreachable[root] = walk.refusal
        else:
            walks.append(walk)
    below_roots = [path for path in mounts() if is_text(path) and lies_in(str(path.parent), roots)]
    mounted = {str(path): inode_of(path) or "" for path in below_roots}
    absent_drives = {path: inode for path, inode in drives.items() if lies_in(path, unreachable)}
    return Inventory(removed, walks, unreachable, mounted | absent_drives, vanished)


def _roots_to_sync(catalog: Catalog, paths: Sequence[Path], known: dict[str, str], *, named: bool) -> dict[str, None]:
    """A root that lies within another is synced with it, since the outer walk may skip it, as a hidden folder."""
    uploads, is_upload = str(catalog.locations.uploads), catalog.locations.is_upload
    if not paths:
        has_uploads = Path(uploads).exists() or catalog.documents.under(uploads)
        if not (known or has_uploads or catalog.spaces.all()):
            raise InvalidRequest("This store knows no folder yet. Name one: pincite index FOLDER.")
        return dict.fromkeys([*known, uploads] if has_uploads else known)
    given = dict.fromkeys(uploads if is_upload(str(path)) else str(path) for path in paths)
    for path in given.keys() - known.keys() - {uploads}:
        if named:
            check_exists(Path(path))
        else:  # The root was removed while this run waited for the write lock.
            del given[path]
    return given | dict.fromkeys(root for root in known if lies_in(root, given))


def _with_advice(path: str, sign: str) -> str:
    return (
        f"{sign}. Is its drive mounted? Its documents are kept. "
        f"If they are gone for good, run `pincite remove {path}` first"
    )
