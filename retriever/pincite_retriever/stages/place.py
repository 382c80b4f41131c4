"""In a search of one document, a query that names a page, such as "the chart on page 12", gets that page."""

import re

from pincite_indexer.types import Document, Passage, Ranking
from pincite_retriever.browsing import read_page
from pincite_retriever.context import Context
from pincite_retriever.fusion import best_first

MOST_PAGES = 3
_ORDINALS = {"cover": 1, "front": 1, "title": 1, "first": 1, "second": 2, "third": 3, "fourth": 4, "fifth": 5}
_PAGE = re.compile(rf"(?i)\b(?:page|slide|p\.) ?(\d{{1,4}})\b|\b({'|'.join(_ORDINALS)}) (?:page|slide)\b")


def with_named_pages(context: Context, ranking: Ranking) -> Ranking:
    """Such a page's best passage gets the best score. The number may be its place in the file, or be printed on it."""
    named = _PAGE.findall(context.query)[:MOST_PAGES] if context.request.mode != "vector" else []
    if not (named and (document := _only_document(context))):
        return ranking
    top, added = max(ranking.values(), default=1), Ranking()
    for number in (int(digits) if digits else _ORDINALS[ordinal.lower()] for digits, ordinal in named):
        for passages in _pages_numbered(context, document, number):
            best = max(passages, key=lambda each: (ranking.get(each.chunk_id, 0), bool(each.text)))
            added[best.chunk_id] = 1.01 * top + ranking.get(best.chunk_id, 0) / 100
    return best_first(ranking | context.trace.record("place", best_first(added)))


def _only_document(context: Context) -> Document | None:
    scopes = [focus.scope for focus in context.steering.focuses] if context.steering else []
    ids = [document for scope in scopes or [context.scope] if scope for document in scope.documents]
    if not (scopes or context.scope) and context.summary.chunks.documents == 1:
        ids = [context.summary.chunks.owner(context.summary.chunks.sample(1)[0])]
    return next(iter(context.reader.documents(ids)), None) if len(ids) == 1 else None


def _pages_numbered(context: Context, document: Document, number: int) -> list[list[Passage]]:
    def on(page: int) -> list[Passage]:
        return list(read_page(context.reader, document, page).passages) if page in pages else []

    pages = context.reader.pages(document.id)
    # The printed numbers usually differ from the file's by the same amount throughout, so any page shows by how much.
    middle = context.passages(document.chunk_ids[len(document.chunk_ids) // 2 :][:1])
    shifts = [(each.page or 0) - int(each.page_label or 0) for each in middle if (each.page_label or "").isdecimal()]
    printed = [page for shift in shifts if (page := on(number + shift)) and page[0].page_label == str(number)]
    return [*printed, *filter(None, [on(number)])]
