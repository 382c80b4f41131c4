"""Among look-alike documents, the one that the query names comes first.

Scores alone cannot do this, because the report for 2016 speaks of 2015 as often as the report for 2015 does.
"""

from collections.abc import Hashable
from functools import lru_cache

from pincite_indexer.backends import IndexReader
from pincite_indexer.terms import UNSPACED, key_terms, name_of, terms
from pincite_indexer.types import Passage
from pincite_retriever.context import Context
from pincite_retriever.types import Candidate, in_order

DEPTH, MOST_RIVALS = 40, 5
CLOSE = 0.3  # A rival of the best passage has at least this share of its score.
ALIKE = 0.5  # Two passages look alike if they have more than this share of their words in common.


def promote_named_document(context: Context, candidates: list[Candidate]) -> list[Candidate]:
    """A look-alike of the best passage goes up a tier if its document's name has more of the query's words."""
    close = [each.chunk_id for each in candidates[:DEPTH] if each.score >= CLOSE * candidates[0].score]
    owners = {chunk_id: context.summary.chunks.owner(chunk_id) for chunk_id in close}
    if len(documents := set(owners.values())) < 2:
        return candidates
    asked = set(key_terms(context.query))
    named = {document: asked & _name(context.reader, document, context.summary.revision) for document in documents}
    best = close[0]
    rivals = [chunk_id for chunk_id in close if named[owners[chunk_id]] > named[owners[best]]]
    rivals.sort(key=lambda chunk_id: -len(named[owners[chunk_id]]))
    words = {each.chunk_id: _words(each) for each in context.passages([best, *rivals[:MOST_RIVALS]] if rivals else [])}
    ours = words.pop(best, set())
    for chunk_id, theirs in words.items():
        if len(ours & theirs) > ALIKE * max(len(ours), len(theirs)):
            context.trace.record("named", {chunk_id: len(named[owners[chunk_id]])})
            return in_order(each._replace(is_named=each.chunk_id == chunk_id) for each in candidates)
    return candidates


def _words(passage: Passage) -> set[str]:
    text = passage.text or ""
    return set(text if passage.language == UNSPACED else text.split())


@lru_cache(maxsize=4096)
def _name(reader: IndexReader, document_id: int, revision: Hashable) -> frozenset[str]:
    """The terms of a document's file name, running heads and title."""
    for document in reader.documents([document_id]):
        title = [heading for first in reader.passages(document.chunk_ids[:1]) for heading in first.headings[:1]]
        return frozenset(terms(" ".join([name_of(document.path, document.label), *title])))
    return frozenset()
