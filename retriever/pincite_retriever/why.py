"""Why a passage ranks where it does, or did not come back at all."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

from pincite_gateway.errors import InvalidRequest
from pincite_indexer.readers import can_read
from pincite_indexer.sources.paths import AnyPath, resolve
from pincite_indexer.types import PageStatus
from pincite_retriever.browsing import find_document, read_page
from pincite_retriever.filters import conditions
from pincite_retriever.nearest_file import suggestion
from pincite_retriever.search import DEPTH, Retriever
from pincite_retriever.types import MAX_HITS, Hit, SearchRequest

Verdict = Literal["found", "not_indexed", "not_read", "in_backlog", "filtered_out", "outranked"]


@dataclass(frozen=True)
class Why:
    verdict: Verdict
    reason: str
    stage: str | None = None  # The stage at which it was lost.
    hit: Hit | None = None  # The best passage of that file or page, with its standing at each stage.
    notes: list[str] = field(default_factory=list)


def why(retriever: Retriever, request: SearchRequest, file: AnyPath, page: int | None, kept_out: dict[str, str]) -> Why:
    """Check each step that the passage must pass, in order. `kept_out` says why each ignored or removed path is so."""
    request.check()
    reader = retriever.reader()
    if (document := find_document(reader, file)) is None:
        nearest = suggestion(reader, replace(request, path=str(file)))
        return Why("not_indexed", _why_not_indexed(file, kept_out) + nearest)
    if document.digest is None:
        return Why("not_read", f"The file could not be read: {document.error}.")
    notes = []
    if document.error:
        notes.append(f"Its latest version could not be read ({document.error}), so an older one is searched.")
    elif document.has_file and not document.matches_file():
        notes.append("The file has changed since it was indexed. Run `pincite index` again.")
    pages = {number: status for number, status in reader.pages(document.id).items() if page in (None, number)}
    if page is not None and not pages:
        raise InvalidRequest(f"{document.path} has no page {page}. Leave the page out, or name another.", param="page")
    passages = read_page(reader, document, page).passages if page else reader.passages(document.chunk_ids)
    if not (texts := [each.chunk_id for each in passages if each.text]):
        return replace(_why_no_text(pages.values()), notes=notes)
    if failed := [name for name, test in conditions(request).items() if not test(document)]:
        return Why("filtered_out", f"The search's `{failed[0]}` filter leaves this file out.", "filter", notes=notes)

    result, ours = retriever.search(replace(request, k=MAX_HITS, offset=0)), {each.chunk_id for each in passages}
    hit = next((hit for hit in result.hits if hit.chunk_id in ours), None)
    notes += result.notes
    if hit and hit.explanation["final"].rank <= request.k:
        return Why("found", f"It is hit {hit.explanation['final'].rank}.", None, hit, notes)
    summary = reader.summary()
    space = summary.spaces.get(request.space or summary.text_space or "")
    if request.mode != "keyword" and space and len(reader.vectors(space, texts)[0]) < len(texts):
        reason = f"It has no vector in {space.id} yet, so only its keywords count. Run `pincite index` again."
        return Why("in_backlog", reason, "vector", hit, notes)
    stage, reason = _where_lost(hit, request.k)
    return Why("outranked", reason, stage, hit, notes)


def _why_not_indexed(file: AnyPath, kept_out: dict[str, str]) -> str:
    path = resolve(file)
    for each in map(str, [path, *path.parents]):
        if each in kept_out:
            return f"{each} is kept out: it was {kept_out[each]}."
    if path.is_file() and path.suffix and not can_read(path.name):
        return f"Pincite does not read files like {path.name}."
    return f"No indexed file matches {str(file)!r}. Run `pincite index` on it, or see `pincite status --skipped`."


def _why_no_text(pages: Iterable[PageStatus]) -> Why:
    states = {page.state: page for page in pages}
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
    if min(first.values(), default=MAX_HITS) > DEPTH:
        return "retrieval", f"It ranks {told}, and only the best {DEPTH} of each go on. {end}"
    if "duplicate" in ranks:
        return "duplicate", f"It says what a better hit has already said, and was moved down. {end}"
    if ranks.get("fusion", min(first.values())) <= k:
        stage = "rerank" if "rerank" in ranks else "literal"
        return stage, f"It was in the top {k} until the {stage} stage put others ahead. {end}"
    return ("fusion" if "fusion" in ranks else "retrieval"), f"It ranks {told}. {end}"
