"""Gathers the tables that may hold a cell. A search finds passages on a topic, and a look-up needs one row's label."""

import re

from pincite_indexer.keywords import Keyword
from pincite_indexer.terms import content_terms, terms
from pincite_indexer.types import Scope
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.grid import Grid, grid_of
from pincite_retriever.answer.question import Question, light_terms
from pincite_retriever.answer.thesaurus import synonyms
from pincite_retriever.citing import unranked
from pincite_retriever.context import Context
from pincite_retriever.types import Hit

BY_LABEL = 25  # So many more passages are found by their row labels and headings alone.
RANK_BY_LABEL = 8  # They count as if the search had put them at this rank.
_STATEMENT = re.compile(r"(?i)\b(consolidated (balance|statement)|balance sheet|income statement)")
# These are the words of a main statement's title. Any other word there makes it the statement of some part.
_STATEMENT_WORDS = frozenset(
    terms(
        """consolidated condensed balance sheet statement income operations earnings loss cash flows position
        subsidiaries inc plc co corporation ltd except per share data unaudited continued"""
    )
)


def tables_for(question: Question, hits: list[Hit], context: Context) -> list[tuple[int, Grid]]:
    """Each table comes with its rank."""
    ranked = {hit.chunk_id: (min(rank, RANK_BY_LABEL), hit) for rank, hit in enumerate(hits)}
    if question.names and hits:
        words = {*question.topic, *question.light}
        keywords = [Keyword("heading", term) for term in words]
        keywords += (Keyword("heading", other, 0.7) for term in words for other in synonyms(term) - words)
        keywords += (Keyword("heading", term) for term in terms("consolidated"))
        keywords += (Keyword("text", str(year), 0.5) for year in question.years)
        scope = Scope.of(
            context.reader.documents(sorted(frozenset().union(*(name.documents for name in question.names))))
        )
        more = (each for each in context.index.search_chunks(keywords, BY_LABEL, scope) if each not in ranked)
        ranked |= {hit.chunk_id: (RANK_BY_LABEL, hit) for hit in unranked(context, more)}
    return [(rank, grid) for rank, hit in ranked.values() if (grid := grid_of(hit))]


def breadth(question: Question, grid: Grid, around: Surroundings) -> float:
    """This is 1 for a main statement, which is about the whole, and nears -1 under a heading that narrows the table."""
    heading = next(reversed(grid.hit.headings), "")
    known = _STATEMENT_WORDS | light_terms() | around.subject | question.topic.keys()
    others = {term for term in content_terms(heading) if term not in known and len(term) > 2 and term.isalpha()}
    is_statement = bool(_STATEMENT.search(heading) or _STATEMENT.match(grid.title))
    return is_statement * (0.3 if len(others) > 1 else 1) - len(others) / (len(others) + 2)
