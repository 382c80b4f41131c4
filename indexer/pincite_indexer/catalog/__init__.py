"""The catalog: one SQLite file with the store's documents, chunks and vectors. See schema.sql."""

from pathlib import Path

from pincite_indexer.catalog.assignments import Assignments
from pincite_indexer.catalog.chunks import Chunks
from pincite_indexer.catalog.conversations import Conversations
from pincite_indexer.catalog.database import Database
from pincite_indexer.catalog.documents import Documents
from pincite_indexer.catalog.embeddings import Embeddings, Lane
from pincite_indexer.catalog.roots import Roots
from pincite_indexer.catalog.scans import Scans
from pincite_indexer.catalog.sign_outs import SignOuts
from pincite_indexer.catalog.spaces import StoredSpaces
from pincite_indexer.catalog.tombstones import Tombstones
from pincite_indexer.store_folder import CATALOG


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = Database(folder / CATALOG)
        self.locations = self.database.locations
        self.roots = Roots(self.database)
        self.tombstones = Tombstones(self.database)
        self.assignments = Assignments(self.database)
        self.documents = Documents(self.database, self.assignments)
        self.chunks = Chunks(self.database)
        self.scans = Scans(self.database)
        self.spaces = StoredSpaces(self.database)
        self.embeddings = Embeddings(self.database)
        self.conversations = Conversations(self.database)
        self.sign_outs = SignOuts(self.database)

    def drop_unused(self) -> None:
        """Delete the vectors and the OCR results that no chunk or page needs any more."""
        for space in self.spaces.all().values():
            for lane in Lane.all_of(space):  # Text that has only moved must claim its vectors before they are dropped.
                self.embeddings.reuse(lane)
        self.embeddings.drop_unused()
        self.scans.drop_unused()
