"""What a store holds, what it could not read, and what it still owes."""

from collections import Counter
from dataclasses import dataclass

from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.ocr import LANGUAGES


@dataclass(frozen=True)
class FileStatus:
    id: int
    path: str
    chunks: int
    pages: dict[str, int]  # by state
    failed_pages: dict[str, str]  # page: reason
    error: str | None


@dataclass(frozen=True)
class SpaceStatus:
    id: str
    serving: bool
    vectors: int
    backlog: int
    descriptor: EmbeddingSpace


@dataclass(frozen=True)
class Status:
    store: str
    documents: int
    chunks: int
    pages: dict[str, int]  # by state
    backlog: int
    spaces: list[SpaceStatus]
    skipped: dict[str, int]  # by cause
    ocr_languages: str
    files: list[FileStatus]


def status(catalog: Catalog) -> Status:
    states = catalog.documents.page_states()
    errors = catalog.documents.page_errors()
    documents = catalog.documents.all()
    spaces = space_statuses(catalog)
    return Status(
        store=str(catalog.folder),
        documents=sum(document.digest is not None for document in documents),
        chunks=catalog.chunks.count(),
        pages=catalog.documents.count_pages(),
        backlog=sum(space.backlog for space in spaces),
        spaces=spaces,
        skipped=dict(sum((Counter(root.skipped) for root in catalog.documents.roots().values()), Counter())),
        ocr_languages=LANGUAGES,
        files=[
            FileStatus(
                each.id,
                each.path,
                each.texts + each.images,
                states.get(each.id, {}),
                {str(page): why for page, why in errors.get(each.id, {}).items()},
                each.error,
            )
            for each in documents
        ],
    )


def space_statuses(catalog: Catalog) -> list[SpaceStatus]:
    return [
        SpaceStatus(
            space.id,
            serving=space.id == catalog.spaces.serving_text(),
            vectors=catalog.embeddings.count(space.id),
            backlog=sum(map(catalog.embeddings.count_owed, Lane.all_of(space))),
            descriptor=space,
        )
        for space in catalog.spaces.all().values()
    ]
