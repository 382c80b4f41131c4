"""A passage that says what a better one has already said moves down, and is never dropped."""

from itertools import islice

from pincite_indexer.types import Ranking
from pincite_retriever.fusion import best_first
from pincite_retriever.run import Run

SHARED_WORDS = 0.9  # of all that the two passages have
KEPT = 0.5  # of a duplicate's score
LOOKED_AT = 10  # distinct passages at the top; a fixed number, so that each page of results sees the same order
MOST_LOOKED_AT = 100


def duplicates_last(run: Run, ranking: Ranking) -> Ranking:
    distinct: list[str] = []
    demoted: Ranking = {}
    pending = islice(ranking, MOST_LOOKED_AT)
    while chunk_ids := list(islice(pending, LOOKED_AT - len(distinct))):
        for passage in run.passages(chunk_ids):
            text = passage.text or ""
            first, second = text[len(text) // 5 :][:24], text[3 * len(text) // 5 :][:24]
            # Comparing sets of words is slow, so first look for a short stretch of it.
            if any(text == other or _alike(text, other) for other in distinct if first in other or second in other):
                score = ranking[passage.chunk_id]
                floor = 1.001 * run.stages.get("literal", {}).get(passage.chunk_id, 0)  # it stays among the literals
                demoted[passage.chunk_id] = score - (1 - KEPT) * abs(score - floor)
            else:
                distinct.append(text)
    if not demoted:
        return ranking
    run.stages["duplicate"] = demoted
    return best_first(ranking | demoted)


def _alike(a: str, b: str) -> bool:
    ours, theirs = set(a.split()), set(b.split())
    return len(ours & theirs) >= SHARED_WORDS * len(ours | theirs)
