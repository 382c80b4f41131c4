"""Why a passage ranks where it does, or did not come back at all."""

from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Literal

from pincite_gateway.errors import InvalidRequest
from pincite_indexer.backends import View
from pincite_indexer.catalog.documents import Document
from pincite_indexer.pipeline.status import kept_out
from pincite_indexer.readers import can_read
from pincite_indexer.sources.paths import AnyPath, resolve
from pincite_retriever.browsing import find_document
from pincite_retriever.filters import conditions
from pincite_retriever.search import CANDIDATES, Retriever
from pincite_retriever.types import MAX_HITS, Hit, SearchRequest

Verdict = Literal["found", "not_indexed", "not_read", "in_backlog", "filtered_out", "outranked"]


@dataclass(frozen=True)
class Why:
    verdict: Verdict
    reason: str
    stage: str | None = None  # where it was lost
    hit: Hit | None = None  # the best passage of that file or page, with its standing at each stage
    notes: list[str] = field(default_factory=list)


def why(retriever: Retriever, request: SearchRequest, file: AnyPath, page: int | None) -> Why:
    request.check()
    view = retriever.indexes.view()
    document = find_document(view, file)
    if document is None:
        reasons = kept_out(retriever.indexes.catalog)
        if path := next((str(each) for each in [resolve(file), *resolve(file).parents] if str(each) in reasons), None):
            return Why("not_indexed", f"{path} is kept out: it was {reasons[path]}.")
        if Path(file).is_file() and not can_read(Path(file).name):
            return Why("not_indexed", f"Pincite does not read files like {Path(file).name}.")
        return Why(
            "not_indexed", f"No indexed file matches {str(file)!r}. Run `pincite index` on it, and see what is skipped."
        )
    if document.digest is None:
        return Why("not_read", f"The file could not be read: {document.error}.")
    notes = [f"Its latest version could not be read ({document.error}), so an older one is searched."] * bool(
        document.error
    )
    if document.metadata is None and not document.matches_file() and not document.error:
        notes.append("The file has changed since it was indexed. Run `pincite index` again.")
    passages = view.chunks.passages(
        list(document.chunk_ids) if page is None else view.chunks.on_page(document.id, page)
    )
    if not any(each.text for each in passages):
        return replace(_without_text(view, document, page), notes=notes)
    if failed := [name for name, test in conditions(request).items() if not test(document)]:
        return Why("filtered_out", f"The search's `{failed[0]}` filter leaves this file out.", "filter", notes=notes)

    run = retriever.run(replace(request, k=MAX_HITS, offset=0))
    ours = {each.chunk_id for each in passages}
    best = [chunk_id for chunk_id in islice(run.stages["final"], MAX_HITS) if chunk_id in ours][:1]
    hit = next(iter(run.hits(best)), None)
    notes += run.notes
    if hit and hit.explanation["final"].rank <= request.k:
        return Why("found", f"It is hit {hit.explanation['final'].rank}.", None, hit, notes)
    space = view.spaces.all().get(run.serving or "")
    if request.mode != "keyword" and space:
        texts = [each.chunk_id for each in passages if each.text]
        if len(view.vectors(space).vectors_of(texts)[0]) < len(texts):
            reason = f"It has no vector in {space.id} yet, so only its keywords count. Run `pincite index` again."
            return Why("in_backlog", reason, "vector", hit, notes)
    stage, reason = _where_lost(hit, request.k)
    return Why("outranked", reason, stage, hit, notes)


def _without_text(view: View, document: Document, page: int | None) -> Why:
    pages = view.documents.pages(document.id)
    if page is not None and page not in pages:
        raise InvalidRequest(f"{document.path} has no page {page}. It has {len(pages.keys() - {0})}.", param="page")
    states = {each.state: each for number, each in pages.items() if page in (None, number)}
    if "unread" in states:
        return Why("in_backlog", "It is a scan that OCR has not read yet. Run `pincite index` again.", "ocr")
    if "failed" in states:
        return Why("not_read", f"It could not be read: {states['failed'].error}.")
    if "image" in states:
        return Why("not_read", "No text was read from it, so it is kept as a picture. Try `pincite search --image`.")
    return Why("not_read", "It has no text.")


def _where_lost(hit: Hit | None, k: int) -> tuple[str, str]:
    if hit is None:
        return ("retrieval", f"It is not among the best {MAX_HITS:,}: it shares few words with the query, or none.")
    ranks = {stage: standing.rank for stage, standing in hit.explanation.items()}
    first = {stage: ranks[stage] for stage in ("keyword", "vector") if stage in ranks}
    told = " and ".join(f"{rank} by {stage}" for stage, rank in first.items()) or "nowhere at first"
    end = f"It ends at {ranks['final']}, and {k} are shown."
    if min(first.values(), default=MAX_HITS) > CANDIDATES:
        return "retrieval", f"It ranks {told}, and only the best {CANDIDATES} of each go on. {end}"
    if "duplicate" in ranks:
        return "duplicate", f"It says what a better hit has already said, and was moved down. {end}"
    if ranks.get("fusion", min(first.values())) <= k:
        stage = "rerank" if "rerank" in ranks else "literal"
        return stage, f"It was in the top {k} until the {stage} stage put others ahead. {end}"
    return ("fusion" if "fusion" in ranks else "retrieval"), f"It ranks {told}. {end}"
