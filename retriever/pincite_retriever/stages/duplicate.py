"""A passage that repeats a better one moves down, so that the first page of results says more than one thing."""

from itertools import islice

from pincite_retriever.context import Context
from pincite_retriever.types import Candidate, in_order

SHARED_WORDS = 0.9  # Two passages are duplicates if the Jaccard similarity of their words is at least this.
PENALTY = 0.5  # The share of its score that a duplicate loses.
# The search for duplicates stops at this many distinct passages. It does not depend on k, so that pages join up.
DISTINCT, MOST_COMPARED = 10, 100


def demote_duplicates(context: Context, candidates: list[Candidate]) -> list[Candidate]:
    distinct: list[str] = []
    duplicates = set()
    pending = (each.chunk_id for each in candidates[:MOST_COMPARED])
    while chunk_ids := list(islice(pending, DISTINCT - len(distinct))):
        for passage in context.passages(chunk_ids):
            if _repeats(passage.text or "", distinct):
                duplicates.add(passage.chunk_id)
            else:
                distinct.append(passage.text or "")
    if not duplicates:
        return candidates
    demoted = {c.chunk_id: c.score - PENALTY * abs(c.score) for c in candidates if c.chunk_id in duplicates}
    context.trace.record("duplicate", demoted)
    return in_order(each._replace(score=demoted.get(each.chunk_id, each.score)) for each in candidates)


def _repeats(text: str, others: list[str]) -> bool:
    # Comparing sets of words is slow, so only passages that share one of two short stretches are compared.
    first, second = text[len(text) // 5 :][:24], text[3 * len(text) // 5 :][:24]
    for other in others if text else ():
        if first in other or second in other:
            ours, theirs = set(text.split()), set(other.split())
            if len(ours & theirs) >= SHARED_WORDS * len(ours | theirs):
                return True
    return False
