"""Brings the catalog and the keyword index in line with the files. Scans and figures come later, as OCR is slow."""

from pincite_indexer.pipeline.inventory import Inventory
from pincite_indexer.pipeline.reading import Recorder
from pincite_indexer.pipeline.scanning import Scanning
from pincite_indexer.progress import Progress, counted, silent
from pincite_indexer.types import Document, Reading, Source


class Sync:
    def __init__(self, inventory: Inventory, recorder: Recorder, progress: Progress) -> None:
        self._inventory, self._recorder, self._options, self._progress = inventory, recorder, recorder.options, progress
        self._backend, self._catalog = recorder.backend, recorder.backend.catalog
        self.scanning = Scanning(recorder, progress)
        self.changes = recorder.changes
        self.changes.failed |= inventory.unreachable
        self.removed_by_user = 0  # This counts the files that were left out because the user has removed them.

    def read_files(self) -> None:
        """Read the files that are new or have changed, and drop the documents whose files are gone."""
        documents, inventory, changes = self._catalog.documents, self._inventory, self.changes
        known = {path: old for root in inventory.roots for path, old in documents.under(root).items()}
        present = {source.path: source for walk in inventory.walks for source in walk.files}
        problems = {path: reason for walk in inventory.walks for path, reason in walk.problems.items()}
        for path, reason in problems.items():
            self._recorder.fail(path, reason)
        tombstoned = {path for path, source in present.items() if inventory.removed.covers_unchanged(source)}
        stale = self._stale([source for path, source in present.items() if path not in tombstoned], known)
        changes.unchanged = len(present) - len(tombstoned) - len(stale)

        stale.sort(key=lambda source: -source.size)  # The largest files go first, so that the cores finish together.
        work = sum(source.size + 1 for source in stale)
        advance = (self._progress if stale else silent)(f"Reading {counted(len(stale), 'file')}", work)
        new_paths: dict[str | None, str] = {}  # This has the path of each file that was read, by its digest.
        for reading in self._recorder.read(self._recorder.job(source, known.get(source.path), {}) for source in stale):
            advance(reading.source.size + 1)
            if inventory.removed.covers(reading):
                tombstoned.add(reading.source.path)
            else:
                self._accept(reading, known.get(reading.source.path))
                if not reading.error:
                    new_paths[reading.digest] = reading.source.path

        wanted = (present.keys() - tombstoned) | problems.keys()
        gone = [old for path, old in known.items() if path not in wanted and inventory.has_seen(path)]
        documents.drop_renamed({old.id: new_paths[old.digest] for old in gone if old.digest in new_paths})
        documents.remove([old.id for old in gone if old.digest not in new_paths])
        inventory.removed.note_deletions(inventory.has_seen)
        changes.removed, self.removed_by_user = len(gone), len(tombstoned)
        self._backend.catch_up()

    def _stale(self, sources: list[Source], known: dict[str, Document]) -> list[Source]:
        """Select the files that must be read. If only a file's stamp has changed, as after a copy, its bytes decide."""
        documents = self._catalog.documents
        unfinished = documents.unfinished() if self._options.scans else set()
        unfinished.update(documents.with_unread_figures() if self._options.figures else ())
        stale, new_stamps = [], {}
        for source in sources:
            old = known.get(source.path)
            if (
                old is None
                or old.error
                or old.id in unfinished
                or not self._options.accepts(old.reader_version)
                or (old.size, old.modified_ns) != (source.size, source.modified_ns)
            ):
                stale.append(source)
            elif not source.stamp or source.stamp != documents.stamp(old.id):
                if old.matches_file():
                    new_stamps[old.id] = source.stamp
                else:
                    stale.append(source)
        documents.restamp(new_stamps)
        return stale

    def _accept(self, reading: Reading, old: Document | None) -> None:
        source = reading.source
        if old and old.size and not source.size:
            reading = Reading(source, error="it is now empty, as a failed save leaves it; delete it to drop its text")
        is_new = old is None or old.digest is None
        waits_for_ocr = self.scanning.note(reading)
        if is_new or not waits_for_ocr:  # Otherwise the old version serves until the new one has been read whole.
            self._recorder.store(reading)
        if not reading.error:
            self.changes.added += is_new
            self.changes.updated += not is_new
