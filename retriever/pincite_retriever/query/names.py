"""Finds the names in a query that say which documents it is about, such as "Amazon" or "Best Buy"."""

import re
from collections.abc import Hashable
from functools import lru_cache
from typing import NamedTuple

from pincite_indexer.backends import IndexReader
from pincite_indexer.keywords import Keyword
from pincite_indexer.keywords.subject import COVER_CHUNKS, WORD, names_in, subject_terms, title_terms, year_of
from pincite_indexer.terms import analyzer, content_terms, word_pairs
from pincite_retriever.context import Context

MOST_WORDS = 150  # A longer query is a passage, and mentions names without asking about them.
MOST_DOCUMENTS = 500  # A word that is in the subject of more documents than this is no name.
SAMPLE, READ = 200, 12  # So many passages with a word are counted, and so many are read, to tell whether it is a name.
CONCENTRATION = 0.5  # On a scale from 0, for a word that is spread evenly, to 1, for one that no other document has.
SCARCE = 2  # So few uses of a capitalised word say nothing of how it is spread.
CAPITALISED = 0.8  # At least this share of the time, a name is written with a capital.


class Name(NamedTuple):
    text: str  # This is the name as the query has it.
    term: str
    documents: frozenset[int]


class Subject(NamedTuple):
    terms: frozenset[str]  # These are the terms of the document's path and title, without those of its cover.
    year: int | None
    on_cover: frozenset[str] = frozenset()


def names_of(context: Context) -> list[Name]:
    """Where two names overlap, as "Best Buy" and "Buy" do, the longer one counts."""
    spans = list(WORD.finditer(context.query))
    runs = list(names_in([span[0] for span in spans])) if len(spans) <= MOST_WORDS else []
    stems = analyzer("en").analyze(
        " ".join(joined[:19] if len(joined.encode()) >= 80 else joined for joined, _, _ in runs)
    )
    known = context.index.known_terms("subject", stems, context.scope) if len(stems) == len(runs) else set()
    uses_capitals = any(span[0].istitle() and span[0].isalpha() and len(span[0]) > 1 for span in spans[1:])
    names, taken = [], set[int]()
    candidates = [(run, stem) for run, stem in zip(runs, stems, strict=False) if stem in known]
    for (_, start, end), stem in sorted(candidates, key=lambda each: each[0][1] - each[0][2]):
        words = tuple(span[0] for span in spans[start:end])
        if uses_capitals and (spans[start][0].islower() or spans[end - 1][0].islower()):
            continue
        if taken.isdisjoint(range(start, end)) and (documents := _named(context, stem, words)):
            names.append(Name(context.query[spans[start].start() : spans[end - 1].end()], stem, documents))
            taken.update(range(start, end))
    return names


@lru_cache(maxsize=4096)
def subject_of(reader: IndexReader, document_id: int, revision: Hashable) -> Subject:
    for document in reader.documents([document_id]):
        first = [each for each in reader.passages(document.chunk_ids[:COVER_CHUNKS]) if each.text]
        return Subject(
            frozenset(title_terms(document, first)), year_of(document, first), frozenset(subject_terms(document, first))
        )
    return Subject(frozenset(), None)


def _named(context: Context, term: str, words: tuple[str, ...]) -> frozenset[int]:
    """The documents that these words name. The verdict is kept for as long as the documents and the filter stay."""
    verdicts = (
        context.scope.cache.setdefault("names", {})
        if context.scope
        else _verdicts(context.reader, context.summary.revision)
    )
    if words not in verdicts:
        verdicts[words] = _judge(context, term, words)
    return frozenset(verdicts[words])


@lru_cache(maxsize=4)
def _verdicts(reader: IndexReader, revision: Hashable) -> dict[tuple[str, ...], frozenset[int]]:
    return {}


def _judge(context: Context, term: str, words: tuple[str, ...]) -> frozenset[int]:
    """A name is a proper noun that few other documents use. So "refund" does not name refund-policy.pdf."""
    reader, owner = context.reader, context.summary.chunks.owner
    if not all(len(word) > 1 and not word.isdecimal() and content_terms(word) for word in (words[0], words[-1])):
        return frozenset()
    documents = frozenset(
        owner(page.start)
        for page in context.index.search_pages([Keyword("subject", term)], MOST_DOCUMENTS, context.scope)
    )
    if len(documents) >= MOST_DOCUMENTS:
        return frozenset()
    stems = [content_terms(" ".join(words), language) for language in context.languages]
    wanted = {Keyword("pair", word_pairs(its)[0]) if len(its) > 1 else Keyword("text", its[0]) for its in stems if its}
    using = list(context.index.search_chunks(list(wanted), SAMPLE, context.scope))
    everything = sum(map(len, context.scope.chunks)) if context.scope else context.summary.chunks.total
    by_chance = sum(len(each.chunk_ids) for each in reader.documents(list(documents))) / max(everything, 1)
    expected = (by_chance + CONCENTRATION * (1 - by_chance)) * len(using)
    is_scarce = len(using) <= SCARCE and not words[0].islower()
    if sum(owner(each) in documents for each in using) < expected and not is_scarce:
        return frozenset()
    return documents if _is_proper_noun(context, words, using) else frozenset()


def _is_proper_noun(context: Context, words: tuple[str, ...], using: list[int]) -> bool:
    """A heading or a sentence starts with a capital anyway, so only the uses inside a sentence are evidence."""
    name = r"\W+".join(map(re.escape, words))
    pattern = re.compile(rf"(?<=[a-z,] )(?i:{name})")
    written = [
        found
        for each in context.passages(using[:: len(using) // READ + 1])
        for found in pattern.findall(each.text or "")
    ]
    if not written:
        return not (using and words[0].islower())
    return sum(not found.islower() for found in written) >= CAPITALISED * len(written)
