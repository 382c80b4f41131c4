"""What every page needs: the store behind it, and a few facts about this server."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from pincite_gateway.clients import Client, current_client
from pincite_gateway.errors import NotFound
from pincite_indexer.backends import Backend, IndexReader
from pincite_indexer.catalog import Catalog
from pincite_indexer.pipeline.indexer import IndexReport
from pincite_indexer.progress import Progress
from pincite_indexer.types import Document
from pincite_retriever.answer.ask import Asker
from pincite_retriever.citing import cited
from pincite_retriever.search import Retriever
from pincite_retriever.types import CitedPassage
from pincite_retriever.why import Why
from pincite_web.background import Background


class Store(Protocol):
    folder: Path
    retriever: Retriever
    asker: Asker
    catalog: Catalog
    backend: Backend

    @property
    def why(self) -> Callable[..., Why]: ...

    def index(self, *paths: str, passwords: Sequence[str] = ..., progress: Progress = ...) -> IndexReport: ...

    def remove(self, *paths: str) -> int: ...


@dataclass(frozen=True)
class Site:
    store: Store
    background: Background
    upload_limit: int
    examples: Mapping[str, Sequence[str]]  # The demo offers these, by the address of their page.
    passwords: Sequence[str]  # These are tried on every locked PDF.
    is_watching: bool = False
    typed_passwords: dict[int, str] = field(default_factory=dict)  # These are by document, until the server stops.

    @property
    def client(self) -> Client:
        return current_client.get()

    @property
    def may_write(self) -> bool:
        return not self.client.read_only

    def passwords_for(self, document_id: int) -> tuple[str, ...]:
        return *self.passwords, self.typed_passwords.get(document_id, "")

    def is_upload(self, path: str) -> bool:
        return Path(path).is_relative_to(self.store.catalog.locations.uploads)

    def reader(self) -> IndexReader:
        return self.store.retriever.reader()

    def document(self, document_id: int) -> Document:
        for document in self.reader().documents([document_id]) if 0 < document_id < 2**63 else []:
            return document
        raise NotFound("That document is not in the store.")

    def passage(self, chunk_id: int) -> CitedPassage | None:
        reader = self.reader()
        return next(iter(cited(reader, reader.passages([chunk_id]) if 0 < chunk_id < 2**63 else [])), None)

    def folder_of(self, path: str) -> str:
        """The last two folders above a document, which are enough for a person to know it by."""
        uploads, folder = self.store.catalog.locations.uploads, Path(path).parent
        if self.is_upload(path):
            return "/".join(["Uploads", *folder.relative_to(uploads).parts])
        return "/".join(folder.parts[bool(folder.anchor) :][-2:])

    def pictures_owed(self) -> int:
        """How many pictures no space has a vector for yet, while the background thread is at work."""
        if not self.background.busy:
            return 0
        return max(self.reader().summary().chunks.counts["image"] - self.pictures_embedded(), 0)

    def pictures_embedded(self) -> int:
        vectors = self.reader().summary().vectors
        return max((count for (_, lane), count in vectors.items() if lane == "image"), default=0)
