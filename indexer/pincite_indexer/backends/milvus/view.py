"""A store as Milvus has it. Documents and spaces are copied into memory; chunks and vectors stay there."""

from pincite_gateway.types import EmbeddingSpace, Modality
from pincite_indexer.backends.milvus import records
from pincite_indexer.backends.milvus.claim import latest_version
from pincite_indexer.backends.milvus.records import State
from pincite_indexer.backends.milvus.schemas import RECORDS, collection_of
from pincite_indexer.backends.milvus.search import Chunks, Keywords, Vectors
from pincite_indexer.backends.milvus.server import Server
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.database import InMemory
from pincite_indexer.catalog.documents import Documents
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.catalog.locations import Locations
from pincite_indexer.catalog.roots import Roots
from pincite_indexer.catalog.spaces import StoredSpaces


class MilvusView:
    def __init__(self, server: Server, catalog: Catalog, build: str, locations: Locations) -> None:
        self._locations = locations
        self._server, self._catalog, self._copy = server, catalog, InMemory()
        self.documents, self.spaces = Documents(self._copy, self._locations), StoredSpaces(self._copy)
        self.roots = Roots(self._copy, locations)
        self.state = State("", build)

    def follow(self, state: State) -> None:
        if state.version > self.state.version:
            changed = f"version > {self.state.version} and version <= {state.version}"
            records.apply(self._copy, self._server.scan(RECORDS, changed, ["document", "version", "data"]))
            self.documents = Documents(
                self._copy, self._locations
            )  # it remembers runs of IDs, and a move sends them in any order
        if state.version >= self.state.version:  # else a quicker thread has brought a newer one
            self.state = state

    @property
    def chunks(self) -> Chunks:
        return Chunks(self._server, self.state, self.documents)

    def keywords(self) -> Keywords:
        return Keywords(self._server, self.state)

    def vectors(self, space: EmbeddingSpace) -> Vectors:
        return Vectors(self._server, self.state, space)

    def count_owed(self, lane: Lane) -> int:
        done, total = self.coverage(self.spaces.all()[lane.space_id], lane.modality)
        return total - done

    def coverage(self, space: EmbeddingSpace, modality: Modality) -> tuple[int, int]:
        total = self.documents.count_chunks(modality)
        return min(self.state.vectors.get(collection_of(space), {}).get(modality, 0), total), total

    def revision(self) -> int:
        return self.state.version

    def is_behind(self) -> bool:
        return latest_version(self._catalog) > self.state.version
