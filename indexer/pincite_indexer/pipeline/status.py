"""What a store holds, what it could not read, and what it still owes."""

from dataclasses import dataclass

from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.backends import Contents
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.readers.ocr import LANGUAGES

REMOVED = "removed; `pincite index` on this very path brings it back"


@dataclass(frozen=True)
class FileStatus:
    id: int
    path: str
    chunks: int
    pages: dict[str, int]  # by state
    failed_pages: dict[str, str]  # page: reason
    error: str | None
    warning: str | None  # A doubt about how it was read.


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
    kept_out: dict[str, str]  # Why each ignored or removed path is left out.
    ocr_languages: str
    files: list[FileStatus]


def status(contents: Contents, catalog: Catalog) -> Status:
    """What is kept out, and the warnings, come from the store's own catalog. A Milvus replica's is empty."""
    warnings = catalog.documents.warnings()
    states = contents.documents.page_states()
    errors = contents.documents.page_errors()
    documents = contents.documents.all()
    spaces = space_statuses(contents)
    return Status(
        store=str(catalog.folder),
        documents=sum(document.digest is not None for document in documents),
        chunks=contents.documents.count_chunks(),
        pages=contents.documents.count_pages(),
        backlog=sum(space.backlog for space in spaces),
        spaces=spaces,
        skipped=dict(contents.roots.skipped()),
        kept_out=kept_out(catalog),
        ocr_languages=LANGUAGES,
        files=[
            FileStatus(
                each.id,
                each.path,
                each.texts + each.images,
                states.get(each.id, {}),
                {str(page): why for page, why in errors.get(each.id, {}).items()},
                each.error,
                warnings.get(each.id),
            )
            for each in documents
        ],
    )


def kept_out(catalog: Catalog) -> dict[str, str]:
    removed = {each.path: REMOVED for each in catalog.tombstones.all() if not each.is_deleted}
    return removed | {path: f"ignored by {rule}" for path, rule in catalog.roots.ignored().items()}


def space_statuses(contents: Contents) -> list[SpaceStatus]:
    statuses = []
    for space in contents.spaces.all().values():
        owed, total = (
            sum(map(contents.count_owed, Lane.all_of(space))),
            sum(map(contents.documents.count_chunks, space.lanes)),
        )
        statuses.append(SpaceStatus(space.id, space.id == contents.spaces.serving_text(), total - owed, owed, space))
    return statuses
