"""Among look-alike documents, the one that the query names comes first.

Scores alone cannot do this: the report for 2016 speaks of 2015 as often as the report for 2015 does.
"""

import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path

from pincite_indexer.backends import View
from pincite_indexer.terms import UNSPACED, key_terms, name_of, terms
from pincite_indexer.types import Passage, Ranking
from pincite_retriever.fusion import best_first
from pincite_retriever.run import Run

LOOKED_AT = 40
CLOSE = 0.3  # of the best score; below that, a passage is no look-alike of the best
ALIKE = 0.5  # the share of their words that two passages have in common


def named_first(run: Run, ranking: Ranking) -> Ranking:
    """If a passage like the best one is in a document whose name has more of the query's words, that one leads."""
    floor = CLOSE * max(ranking.values(), default=0)
    owners = run.view.documents.owners([key for key, score in islice(ranking.items(), LOOKED_AT) if score >= floor])
    if len(documents := set(owners.values())) < 2:
        return ranking
    asked, revision = set(key_terms(run.query)), run.view.revision()
    named = {document: asked & _name(run.view, document, revision) for document in documents}
    best = next(iter(owners))
    rivals = [chunk_id for chunk_id, owner in owners.items() if named[owner] > named[owners[best]]]
    if not rivals:
        return ranking
    rivals.sort(key=lambda chunk_id: -len(named[owners[chunk_id]]))
    words = {passage.chunk_id: _words(passage) for passage in run.passages([best, *rivals[:5]])}
    ours = words.pop(best, set())
    for chunk_id, theirs in words.items():
        if len(ours & theirs) > ALIKE * max(len(ours), len(theirs)):
            run.stages["named"] = {chunk_id: ranking[best] + 0.001}
            return best_first(ranking | run.stages["named"])
    return ranking


def named_file(question: str, hits: Sequence[Passage]) -> tuple[str, str] | None:
    """The one file of these whose name has most of the question's proper nouns, and the question without them."""
    nouns = {noun: set(terms(noun)) for noun in re.findall(r"(?<=\s)[A-Z]\w+", question)}
    names = {hit.path: set(terms(name_of(Path(hit.path).name, ""))) for hit in hits}
    named = {path: [noun for noun, its in nouns.items() if its and its <= name] for path, name in names.items()}
    most = max(map(len, named.values()), default=0)
    if not most or len(paths := [path for path in named if len(named[path]) == most]) > 1:
        return None
    return paths[0], re.sub(rf"\s(?:{'|'.join(named[paths[0]])})\b(?:['’]s)?", "", question)


def _words(passage: Passage) -> set[str]:
    text = passage.text or ""
    return set(text if passage.language == UNSPACED else text.split())


@lru_cache(maxsize=4096)
def _name(view: View, document_id: int, revision: Hashable) -> frozenset[str]:
    if not (document := view.documents.get(document_id)):
        return frozenset()
    title = [heading for first in view.chunks.passages(list(document.chunk_ids[:1])) for heading in first.headings[:1]]
    return frozenset(terms(" ".join([name_of(document.path, document.label), *title])))
