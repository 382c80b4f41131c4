"""Searches for a question, and keeps together all that answering it needs."""

from typing import NamedTuple

from pincite_indexer.keywords.subject import FOLDERS
from pincite_indexer.terms import name_of, terms
from pincite_retriever.answer.question import Question, parse
from pincite_retriever.context import Context
from pincite_retriever.query.names import Name, names_of
from pincite_retriever.search import Retriever
from pincite_retriever.types import Filters, Hit, SearchRequest

HITS = 40  # Looking through a table costs no model's time, so many passages are looked at.


class Evidence(NamedTuple):
    question: Question
    hits: list[Hit]
    notes: list[str]
    context: Context


def gather(
    retriever: Retriever, text: str, filters: Filters, *, rerank: bool = False, pictures: bool = False
) -> Evidence:
    request = SearchRequest(query=text, k=HITS, rerank=rerank, pictures=pictures, **filters.filters())
    result = retriever.search(request)
    return Evidence(
        understood(retriever, result.corrected or text, filters),
        result.hits,
        result.notes,
        retriever.context_for(request),
    )


def understood(retriever: Retriever, text: str, filters: Filters) -> Question:
    """A word on a first page may be a row's label, so it counts as a name only if it tells documents apart."""
    context = retriever.context_for(SearchRequest(query=text, **filters.filters()))
    everything = len(context.scope.documents) if context.scope else context.summary.chunks.documents

    def is_in_path(name: Name) -> bool:
        return any(
            name.term in terms(name_of(each.path, "", FOLDERS))
            for each in context.reader.documents([min(name.documents)])
        )

    return parse(text, [name for name in names_of(context) if len(name.documents) < everything or is_in_path(name)])
