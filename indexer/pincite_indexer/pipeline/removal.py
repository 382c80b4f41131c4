"""Removes documents from a store, and wipes their words from its files."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from pincite_gateway.errors import IndexDown, NotFound
from pincite_indexer.backends import Backend
from pincite_indexer.catalog import Catalog
from pincite_indexer.pipeline.keep_out import tombstone_for
from pincite_indexer.pipeline.lock import write_lock
from pincite_indexer.sources.paths import AnyPath, interpretations, is_text, lies_in, printable
from pincite_indexer.store_folder import EVAL_STORES
from pincite_indexer.types import Document


def remove(backend: Backend, names: Sequence[AnyPath], timeout: float | None) -> int:
    """Forget files, folders and added documents, and return how many documents that was."""
    catalog = backend.catalog
    with write_lock(backend, timeout):
        roots = catalog.roots.all()
        targets = dict(_find(catalog, name, roots) for name in names)
        documents = {document.id: document for found in targets.values() for document in found.values()}
        # The tombstones are written first, so that the next sync completes a removal that stops halfway.
        tombstones = [
            tombstone_for(catalog, Path(each), found.get(each))
            for path, found in targets.items()
            if _could_return(catalog, path, roots)
            # A folder that has just been renamed can be recognised only by the files that it had.
            for each in ([path] if Path(path).exists() else {path, *found})
        ]
        catalog.tombstones.replace([], tombstones)
        for document in documents.values():
            if catalog.locations.is_upload(document.path):
                Path(document.path).unlink(missing_ok=True)
        catalog.documents.remove(documents)
        on_disk = [path for path in targets if Path(path).is_absolute()]
        catalog.roots.forget(on_disk)
        catalog.assignments.forget(on_disk)
        for copy in catalog.folder.glob(EVAL_STORES):  # `pincite eval` may have indexed the same files.
            shutil.rmtree(copy, ignore_errors=True)
        catalog.drop_unused()
        try:
            scrub(backend)
        except IndexDown as error:
            raise IndexDown(f"{error} The catalog has forgotten them. Run `pincite index` when it is back.") from None
    return len(documents)


def scrub(backend: Backend) -> None:
    """Wipe the words of deleted chunks from the catalog's log and from the indexes."""
    backend.catalog.database.reclaim()
    backend.save(scrub=True)
    backend.catalog.database.rows("DELETE FROM settings WHERE key = 'needs_scrub'")


def _find(catalog: Catalog, name: AnyPath, roots: dict[str, str]) -> tuple[str, dict[str, Document]]:
    """Find an added document by its name, or else the documents at that path. Only an exact match is removed."""
    paths = [str(path) for path in interpretations(name)]
    name = os.fspath(name)
    if is_text(name) and not Path(name).is_absolute() and (added := catalog.documents.at(name)):
        return name, {name: added}
    for path in paths if name else ():
        if (found := catalog.documents.under(path)) or path in roots:
            return path, found
    file_name = printable(Path(name).name)
    alike, _ = catalog.documents.find(file_name, 0, 1) if file_name else ([], 0)
    hint = f"Did you mean {alike[0].path}?" if alike else "See `pincite status --files`."
    raise NotFound(f"The store holds nothing from {printable(name)}. Nothing was removed. {hint}")


def _could_return(catalog: Catalog, path: str, roots: dict[str, str]) -> bool:
    """Whether a later sync could meet this path. Uploads are deleted, and a sync follows no link."""
    if not Path(path).is_absolute() or catalog.locations.is_upload(path) or Path(path).is_symlink():
        return False
    return lies_in(str(Path(path).parent), roots) or (Path(path).exists() and os.path.realpath(path) == path)
