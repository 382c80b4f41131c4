"""The catalog: one SQLite file with the store's documents, chunks and vectors. See schema.sql."""

from pathlib import Path

from pincite_indexer.catalog.chunks import Chunks
from pincite_indexer.catalog.database import Database
from pincite_indexer.catalog.documents import Documents
from pincite_indexer.catalog.embeddings import Embeddings, Lane
from pincite_indexer.catalog.scans import Scans
from pincite_indexer.catalog.spaces import StoredSpaces
from pincite_indexer.files import CATALOG


class Catalog:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.database = Database(folder / CATALOG)
        self.documents = Documents(self.database)
        self.chunks = Chunks(self.database)
        self.scans = Scans(self.database)
        self.spaces = StoredSpaces(self.database)
        self.embeddings = Embeddings(self.database)

    def count_owed(self, lane: Lane) -> int:
        return self.embeddings.count_owed(lane)
