"""Why a passage ranks where it does, or did not come back at all."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from typing import Literal

from pincite_gateway.errors import InvalidRequest
from pincite_indexer.keywords.subject import WORD
from pincite_indexer.readers import can_read
from pincite_indexer.sources.paths import AnyPath, resolve
from pincite_indexer.types import PageStatus, Scope
from pincite_retriever.browsing import find_document, read_page
from pincite_retriever.filters import conditions
from pincite_retriever.nearest_file import suggestion
from pincite_retriever.query.spelling import unknown_words
from pincite_retriever.search import DEPTH, Retriever
from pincite_retriever.trace import Trace
from pincite_retriever.types import MAX_HITS, Hit, SearchRequest

Verdict = Literal["found", "not_indexed", "not_read", "in_backlog", "filtered_out", "outranked"]
_DID = {
    "tables": "put tables ahead, because the query asks about amounts",
    "pictures": "put pictures ahead",
    "place": "put the page that the query names ahead",
    "rerank": "put others ahead",
    "named": "put a look-alike ahead, whose document the query names",
    "contents": "took it for a contents page or an index, and moved it down",
    "literal": "put the passages with the query's exact words ahead",
    "duplicate": "moved it down, because it says what a better hit has already said",
}


@dataclass(frozen=True)
class Why:
    verdict: Verdict
    reason: str
    stage: str | None = None  # The stage at which it was lost.
    hit: Hit | None = None  # The best passage of that file or page, with its standing at each stage.
    notes: list[str] = field(default_factory=list)


def why(
    retriever: Retriever, request: SearchRequest, file: AnyPath, page: int | None, kept_out: dict[str, str] | None
) -> Why:
    """Check each step that the passage must pass, in order.

    `kept_out` says why each ignored or removed path is so. It is None if the caller may learn nothing of other files.
    """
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

    trace, ours = Trace(), {each.chunk_id for each in passages}
    result = retriever.search(replace(request, k=MAX_HITS, offset=0), trace)
    hit = next((hit for hit in result.hits if hit.chunk_id in ours), None)
    notes += result.notes
    if missing := unknown_words(
        reader.keywords(), dict.fromkeys(WORD.findall(result.corrected or request.query or "")), Scope.of([document])
    ):
        notes.append(f"These words of the query are nowhere in the file: {', '.join(missing)}.")
    if hit and hit.explanation["final"].rank <= request.k:
        return Why("found", f"It is hit {hit.explanation['final'].rank}.", None, hit, notes)
    summary = reader.summary()
    space = summary.spaces.get(request.space or summary.text_space or "")
    if request.mode != "keyword" and space and len(reader.vectors(space.id, texts)[0]) < len(texts):
        reason = f"It has no vector in {space.id} yet, so only its keywords count. Run `pincite index` again."
        return Why("in_backlog", reason, "vector", hit, notes)
    stage, reason = _where_lost(hit, ours, trace, request.k)
    return Why("outranked", reason, stage, hit, notes)


def _why_not_indexed(file: AnyPath, kept_out: dict[str, str] | None) -> str:
    if kept_out is None:
        return f"No indexed file matches {str(file)!r}."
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


def _where_lost(hit: Hit | None, ours: set[int], trace: Trace, k: int) -> tuple[str, str]:
    """A passage is lost at the stage after the last one that had it among the best `k`."""
    if trace.steered_to and (hit is None or hit.document_id not in trace.steered_to):
        return (
            "steering",
            "The query names other documents, so their passages come first. Name this one, or filter on it.",
        )
    if hit is None:
        return ("retrieval", f"It is not among the best {MAX_HITS:,}: it shares few words with the query, or none.")
    ranks = {stage: standing.rank for stage, standing in hit.explanation.items()}
    first = {stage: ranks[stage] for stage in ("keyword", "vector") if stage in ranks}
    told = " and ".join(f"{rank} by {stage}" for stage, rank in first.items()) or "nowhere at first"
    end = f"It ends at {ranks['final']}, and {k} are shown."
    in_top = {stage: not ours.isdisjoint(islice(order, k)) for stage, order in trace.orders.items()}
    if dropping := [stage for before, stage in pairwise(in_top) if in_top[before] and not in_top[stage]]:
        return dropping[-1], f"It was in the top {k} until the {dropping[-1]} stage {_DID[dropping[-1]]}. {end}"
    if demoting := [stage for stage in ("duplicate", "contents") if stage in ranks]:
        return demoting[0], f"The {demoting[0]} stage {_DID[demoting[0]]}. {end}"
    if min(first.values(), default=MAX_HITS) > DEPTH:
        return "retrieval", f"It ranks {told}, and only the best {DEPTH} of each go on. {end}"
    return next(iter(in_top), "retrieval"), f"It ranks {told}. {end}"
