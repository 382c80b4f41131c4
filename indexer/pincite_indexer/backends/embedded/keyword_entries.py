"""Turns entries and keywords into Tantivy's documents and queries.

A query is built from terms and never parsed, so no character in it is syntax.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import get_args

import tantivy
from tantivy import Occur, Query

from pincite_indexer.keywords import Entry, Field, Keyword
from pincite_indexer.terms import identifiers, terms


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder().add_integer_field("end", fast=True)
    for number in ("chunk", "document"):
        builder.add_integer_field(number, indexed=True, fast=True)
    for field in get_args(Field):  # Only a literal phrase needs the words' positions.
        builder.add_text_field(
            field, tokenizer_name="whitespace", index_option="position" if field == "text" else "freq"
        )
    return builder.build()


SCHEMA = _schema()


def configured(index: tantivy.Index) -> tantivy.Index:
    index.config_reader("manual")
    return index


def document_of(entry: Entry, document_id: int) -> tantivy.Document:
    """A page's entry has the ID of its first chunk, so it is deleted along with that chunk."""
    made = tantivy.Document()
    made.add_integer("chunk", entry.chunks.start)
    made.add_integer("end", entry.chunks.stop)
    made.add_integer("document", document_id)
    for field, found in entry.fields.items():
        made.add_text(field, " ".join(found))
    return made


def any_of(keywords: Sequence[Keyword]) -> Query:
    return Query.boolean_query(list(map(_clause, keywords)))


@lru_cache(maxsize=4096)  # A hybrid search asks for the same keywords among the chunks and then among the pages.
def _clause(keyword: Keyword) -> tuple[Occur, Query]:
    query = Query.term_query(SCHEMA, keyword.field, keyword.term, "freq")
    return Occur.Should, query if keyword.weight == 1 else Query.boost_query(query, keyword.weight)


def literal_query(literal: str, languages: tuple[str, ...]) -> Query:
    clauses = [_clause(Keyword("code", code)) for code in identifiers(literal)]
    for words in dict.fromkeys(tuple(terms(literal, language)) for language in languages):
        if len(words) > 1:
            clauses.append((Occur.Should, Query.phrase_query(SCHEMA, "text", list(words))))
        elif words and not (clauses and words[0].isalpha()):  # Without this, C++ would find every C.
            clauses.append(_clause(Keyword("text", words[0])))
    return Query.boolean_query(clauses)
