"""Reports what a store holds, which files it could not read, and how many chunks still need a vector."""

from collections import Counter
from dataclasses import dataclass

from pincite_gateway.types import EmbeddingSpace
from pincite_indexer.backends import IndexReader
from pincite_indexer.backends.catalog_reader import CatalogReader
from pincite_indexer.backends.summary import Summary
from pincite_indexer.catalog import Catalog
from pincite_indexer.readers.ocr import LANGUAGES
from pincite_indexer.sources.skipping import with_remedy
from pincite_indexer.types import PageStatus

IGNORED = "a line `!NAME` in a .pinciteignore brings it back"
REMOVED = "removed; `pincite index` on this very path brings it back"


@dataclass(frozen=True)
class FileStatus:
    id: int
    path: str
    chunks: int
    pages: dict[str, int]  # This counts the file's pages by state.
    failed_pages: dict[str, str]  # This maps the number of each failed page to the reason.
    error: str | None
    warning: str | None  # The warning says why the file may have been misread.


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
    pages: dict[str, int]  # This counts the store's pages by state.
    unread_figures: int
    backlog: int
    spaces: list[SpaceStatus]
    skipped: dict[str, int]  # This counts the skipped files and folders by cause.
    skipped_files: dict[str, str]  # This gives the cause and the remedy for each path that is not indexed.
    kept_out: dict[str, str]  # This says why each ignored or removed path is left out.
    ocr_languages: str
    files: list[FileStatus]


def status(reader: IndexReader | CatalogReader, catalog: Catalog, *, is_whole: bool = True) -> Status:
    """Report on a store. Only the catalog knows of skipped files and warnings, so a stateless retriever has none.

    Unless the reader `is_whole`, it holds only some of the documents, and nothing is said of any other file.
    """
    summary, documents, warnings, files = reader.summary(), reader.documents(), catalog.documents.warnings(), []
    for each in documents:
        pages = reader.pages(each.id)
        failed = {str(number): page.error for number, page in pages.items() if page.error}
        chunks, warning = len(each.chunk_ids), warnings.get(each.id)
        files.append(FileStatus(each.id, each.path, chunks, count_states(pages), failed, each.error, warning))
    spaces, unread_figures = space_statuses(summary), catalog.documents.with_unread_figures()
    return Status(
        store=str(catalog.folder),
        documents=sum(document.digest is not None for document in documents),
        chunks=summary.chunks.total,
        pages=dict(sum((Counter(file.pages) for file in files if file.pages), Counter())),
        unread_figures=sum(unread_figures.get(each.id, 0) for each in documents),
        backlog=sum(space.backlog for space in spaces),
        spaces=spaces,
        skipped=dict(catalog.roots.skipped()) if is_whole else {},
        skipped_files=skipped_files(catalog) if is_whole else {},
        kept_out=kept_out(catalog) if is_whole else {},
        ocr_languages=LANGUAGES,
        files=files,
    )


def count_states(pages: dict[int, PageStatus]) -> dict[str, int]:
    return dict(Counter(page.state for page in pages.values()))


def kept_out(catalog: Catalog) -> dict[str, str]:
    removed = {each.path: REMOVED for each in catalog.tombstones.all() if not each.is_deleted}
    return removed | {path: f"ignored by {rule}" for path, rule in catalog.roots.ignored().items()}


def skipped_files(catalog: Catalog) -> dict[str, str]:
    skipped = {path: with_remedy(cause) for path, cause in catalog.roots.skipped_paths().items()}
    ignored = {path: f"ignored by {rule}; {IGNORED}" for path, rule in catalog.roots.ignored().items()}
    return dict(sorted((kept_out(catalog) | ignored | skipped).items()))


def space_statuses(summary: Summary) -> list[SpaceStatus]:
    statuses = []
    for space in summary.spaces.values():
        vectors = sum(summary.vectors[space.id, lane] for lane in space.lanes)
        statuses.append(SpaceStatus(space.id, space.id == summary.text_space, vectors, summary.backlog(space), space))
    return statuses
