"""Choose the document, then the passage: the names and years in a query choose the documents that are searched first.

Scores alone cannot do this. A balance sheet does not repeat its company's name, and the report for 2016 speaks of 2015
as often as the report for 2015 does.
"""

import re
from collections import defaultdict
from collections.abc import Hashable
from functools import lru_cache

from pincite_indexer.backends import IndexReader
from pincite_indexer.keywords.subject import WORD, YEAR
from pincite_indexer.terms import content_terms, terms, unjoined
from pincite_indexer.types import Scope
from pincite_retriever.context import Context, Focus, Steering
from pincite_retriever.query.names import Name, Subject, names_of, subject_of

MOST_FOCUSES = 4  # Each costs one search. If a query names more, they are all searched together.
EARLIER_YEAR = 0.8  # A report repeats the figures of the year before, so of two years, the earlier counts this much.
ON_COVER_ONLY = 0.9  # If the names are merely on a cover, all other documents are searched too, and count this much.
_SHORT_YEAR = re.compile(r"(?i)\b(?:FY ?'?|')([0-4]\d)\b")


def steering_for(context: Context) -> Steering | None:
    if not (names := names_of(context)):
        return None
    # A name that most documents share, such as that of their folder, cannot choose among them if another can.
    everything = len(context.scope.documents) if context.scope else context.summary.chunks.documents
    telling = [name for name in names if 2 * len(name.documents) <= everything] or names
    subjects = {
        document: subject_of(context.reader, document, context.summary.revision)
        for document in frozenset().union(*(name.documents for name in telling))
    }
    focuses = [each for group in _groups(telling, subjects) for each in _by_year(context.query, group)]
    if len(focuses) > MOST_FOCUSES:
        focuses = [({document for documents, _ in focuses for document in documents}, 1.0)]
    chosen = {document for documents, _ in focuses for document in documents}
    # A name on a cover may be just one of the things that a document is about, and so still tells its passages apart.
    spent = [
        name.text for name in telling if any(name.term in subjects[each].terms for each in name.documents & chosen)
    ]
    topic = _without(context.query, spent)
    if not content_terms(topic):  # The query is only a name, so every document that mentions it is wanted.
        return None
    scopes = (
        [Focus(_scope(context, documents), weight) for documents, weight in focuses] if len(chosen) < everything else []
    )
    if scopes and not spent:
        scopes.append(Focus(context.scope, ON_COVER_ONLY))
    return Steering([name.text for name in telling], spent, topic, scopes, frozenset(subjects))


def _groups(names: list[Name], subjects: dict[int, Subject]) -> list[dict[int, Subject]]:
    """Groups the documents by the names that they have. A group is left out if another has its names and more."""
    groups = defaultdict[frozenset[str], dict[int, Subject]](dict)
    for document, subject in sorted(subjects.items()):
        its = [name for name in names if document in name.documents]
        groups[frozenset(name.term for name in its)][document] = subject
    # A name in a path or a title outweighs one that is merely on a cover.
    titled = {terms: group for terms, group in groups.items() if any(terms & each.terms for each in group.values())}
    return [
        group for terms, group in (titled or groups).items() if not any(terms < other for other in titled or groups)
    ]


def _by_year(query: str, group: dict[int, Subject]) -> list[tuple[set[int], float]]:
    """For each year in the query, that year's documents, or else the next year's that there are, or else the last."""
    spelled_out = unjoined(_SHORT_YEAR.sub(r"20\1", query))
    dated = sorted({subject.year for subject in group.values() if subject.year})
    years = {next((its for its in dated if its >= int(year)), dated[-1]) for year in YEAR.findall(spelled_out) if dated}
    # A code such as Q2 or 10-K tells apart the documents of one year.
    words = WORD.findall(re.sub(r"(?<=\d)-(?=[^\W\d])", "", spelled_out))
    codes = set(terms(" ".join(word for word in words if not (word.isalpha() or word.isdecimal()))))
    found = []
    for year in sorted(years) or [0]:
        matches = {key: len(codes & each.terms) for key, each in group.items() if not year or each.year in (year, None)}
        documents = {document for document, count in matches.items() if count == max(matches.values())}
        found.append((documents, 1.0 if year == max(years, default=0) else EARLIER_YEAR))
    return found


def _without(query: str, names: list[str]) -> str:
    for name in names:
        query = re.sub(rf"(?<!\w){re.escape(name)}(?:['’]s?)?(?!\w)", "", query)
    return " ".join(query.split())


def _scope(context: Context, documents: set[int]) -> Scope:
    return _cached_scope(context.reader, context.summary.revision, tuple(sorted(documents)))


@lru_cache(maxsize=64)
def _cached_scope(reader: IndexReader, revision: Hashable, documents: tuple[int, ...]) -> Scope:
    return Scope.of(reader.documents(documents))
