"""Searches the documents that a query names, each on its own, so that a query that names two gets both."""

from collections.abc import Callable
from dataclasses import replace

from pincite_indexer.terms import plain
from pincite_indexer.types import Ranking
from pincite_retriever.context import Context, Steering
from pincite_retriever.fusion import best_first, best_of
from pincite_retriever.query.keywords import keywords_of
from pincite_retriever.types import Retrieved

DAMPING = 0.5  # A named document's weight is its best BM25 score, as a share of the best of all, to this power.
DEPTH, MOST = 10, 3  # Of this many keyword matches in the whole store, so many may come from other documents.
OTHER_YEAR = 0.4  # The score in a document with the right name and the wrong year is multiplied by this.


def in_named_documents(context: Context, retrieve: Callable[[Context], Retrieved]) -> Retrieved:
    if not (context.steering and (focuses := context.steering.focuses)):
        return retrieve(context)
    found = [retrieve(replace(context, scope=focus.scope)) for focus in focuses]
    # Each search gives its own best passage a score near 1, however poor that is. BM25 scores can be compared.
    tops = [max(each.keyword.values(), default=0) + 1 for each in found]
    weights = [focus.weight * (top / max(tops)) ** DAMPING for focus, top in zip(focuses, tops, strict=True)]
    ranking = context.trace.record("steering", best_of(zip(weights, (each.ranking for each in found), strict=True)))
    return Retrieved(
        {key: score for each in found for key, score in each.keyword.items()},
        {key: score for each in found for key, score in each.vector.items()},
        _with_matches_elsewhere(context, context.steering, ranking),
    )


def _with_matches_elsewhere(context: Context, steering: Steering, ranking: Ranking) -> Ranking:
    """A name may steer to the wrong documents, as "Amazon" does in a query about the rain forest.

    So the best keyword matches in other documents join the ranking if they have the name too. One that matches as well
    as any passage of the named documents comes first.
    """
    if not steering.spent:  # Every document has been searched already.
        return ranking
    owner = context.summary.chunks.owner
    keywords = keywords_of(context.query, (), context.languages)
    everywhere = context.index.search_chunks(keywords, DEPTH, context.scope)
    chosen = {document for focus in steering.focuses if focus.scope for document in focus.scope.documents}
    context.trace.steered_to = chosen
    if not (others := [chunk_id for chunk_id in everywhere if owner(chunk_id) not in chosen]):
        return ranking
    inside = [score for chunk_id, score in everywhere.items() if chunk_id not in others] or [
        score for focus in steering.focuses for score in context.index.search_chunks(keywords, 1, focus.scope).values()
    ]
    top, bar, added = max(ranking.values(), default=1), max(inside, default=everywhere[others[0]]), Ranking()
    for passage in context.passages(others):
        is_named, text = passage.document_id in steering.named, plain(passage.text or "").lower()
        if len(added) < MOST and (is_named or any(name.lower() in text for name in steering.names)):
            added[passage.chunk_id] = (
                top * min((everywhere[passage.chunk_id] / bar) ** 2, 1.01) * (OTHER_YEAR if is_named else 1)
            )
    return best_first(ranking | context.trace.record("elsewhere", best_first(added)))
