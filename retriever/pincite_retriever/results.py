"""Turns the ranked candidates into the page of hits that was asked for."""

import math
from itertools import accumulate

from pincite_indexer.progress import counted
from pincite_retriever.citing import cited_fields
from pincite_retriever.context import Context
from pincite_retriever.nearest_file import suggestion
from pincite_retriever.stages.vector import QueryVectors
from pincite_retriever.types import Candidate, Hit, SearchResult, Standing

WEAK_COSINE = 0.25


def note_gaps(context: Context) -> None:
    """Tell the user of whatever this search cannot see."""
    summary, trace = context.summary, context.trace
    if summary.is_behind:
        trace.note("The latest changes have not reached the index yet. `pincite index` sends them.", degraded=True)
    if context.scope and not context.scope.documents:
        if "suggestion" not in (cache := context.scope.cache):  # Finding it takes a look at every document.
            cache["suggestion"] = suggestion(context.reader, context.request)
        trace.note(f"No indexed file matches the filter.{cache['suggestion']}")
    elif summary.unread_pages:
        trace.note(f"OCR has yet to read {counted(summary.unread_pages, 'page')}.")
    elif not summary.chunks.total:
        trace.note("The store is empty. `pincite index FOLDER` fills it.")


def append_deeper(context: Context, first: list[Candidate], deeper: Context, more: list[Candidate]) -> list[Candidate]:
    """A later page needs a search for more candidates. Those go last, so that paging never reorders the top."""
    for stage in ("keyword", "vector"):  # Their scores do not depend on the depth, so they can explain both lists.
        context.trace.record(stage, deeper.trace.stages.get(stage, {}))
    seen, lowest = {each.chunk_id for each in first}, first[-1].score if first else math.inf
    return first + [each._replace(score=min(each.score, lowest)) for each in more if each.chunk_id not in seen]


def result_of(context: Context, query: QueryVectors, candidates: list[Candidate]) -> SearchResult:
    # A hit in a higher tier may have a lower score. It is shown with the best score below it, so scores never rise.
    scores = list(accumulate((each.score for each in reversed(candidates)), max))[::-1]
    start, end = context.request.offset, context.request.offset + context.request.k
    ranks = {each.chunk_id: rank for rank, each in enumerate(candidates[start:end], start)}
    explanations, hits = context.trace.explain(list(ranks)), []
    for fields in cited_fields(context.reader, context.summary, context.passages(ranks)):
        rank = ranks[chunk_id := fields["chunk_id"]]
        explanation = explanations[chunk_id] | {"final": Standing(rank + 1, scores[rank])}
        reranked = candidates[rank].rerank_score
        hits.append(Hit(**fields, score=scores[rank], rerank_score=reranked, explanation=explanation))
    is_weak = bool(hits and hits[0].text) and _is_weak(candidates[start], query)
    corrected = context.query if context.query != (context.request.query or "") else None
    return SearchResult(hits, query.space_id, query.coverage, context.trace.notes, is_weak, corrected)


def _is_weak(best: Candidate, query: QueryVectors) -> bool:
    """Vector search always finds something. A hit with no word of the query and a low cosine deserves no trust."""
    if best.keyword_score is not None or best.vector_score is None or query.for_text is None:
        return False
    return query.for_text.space.metric != "l2" and best.vector_score < WEAK_COSINE
