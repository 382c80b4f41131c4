"""What goes into the keyword index, and the queries that find it again.

A query is built from terms and never parsed, so no character in it is syntax.
"""

from functools import lru_cache

import tantivy
from tantivy import Occur, Query

from pincite_indexer.terms import (
    LANGUAGES,
    analyzer,
    identifier_analyzer,
    identifiers,
    name_of,
    query_terms,
    spaced,
    terms,
)
from pincite_indexer.types import Document

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("chunk", indexed=True, fast=True)
    .add_integer_field("document", indexed=True, fast=True)
    .add_text_field("text", tokenizer_name="words")
    # The file's name is indexed here and never embedded, so renaming a file needs no new vectors.
    .add_text_field("name", tokenizer_name="words", index_option="freq")
    .add_text_field("identifiers", tokenizer_name="identifiers", index_option="freq")
    .build()
)


def configured(index: tantivy.Index) -> tantivy.Index:
    index.register_tokenizer("words", analyzer("en"))
    index.register_tokenizer("identifiers", identifier_analyzer())
    index.config_reader("manual")
    return index


def entries(document: Document, texts: dict[int, str]) -> list[dict[int, tantivy.Document]]:
    """Make a document's entries for both levels, by chunk ID: one for each chunk, and one for the whole document.

    The whole document's entry has the ID of its first chunk, so it is deleted along with that chunk.
    """
    name = spaced(name_of(document.path, document.label))
    stemmer = analyzer(document.language) if document.language in LANGUAGES.keys() - {"en"} else None

    def entry(chunk_id: int, text: str) -> tantivy.Document:
        made = tantivy.Document()
        made.add_integer("chunk", chunk_id)
        made.add_integer("document", document.id)
        for field, content in (("text", text), ("name", name)):
            if stemmer:
                made.add_pre_tokenized_text(field, stemmer.pre_tokenize(content))
            else:
                made.add_text(field, content)
        return made

    texts = {chunk_id: spaced(text) for chunk_id, text in texts.items()}
    first, chunks = next(iter(texts)), {chunk_id: entry(chunk_id, text) for chunk_id, text in texts.items()}
    for chunk_id, made in chunks.items():
        made.add_text("identifiers", texts[chunk_id])
    return [chunks, {first: entry(first, "\n".join(texts.values()))}]


@lru_cache(maxsize=1)  # A hybrid search runs the same query on the chunks and then on the documents.
def words_query(query: str, languages: tuple[str, ...]) -> Query:
    words, codes = query_terms(query, languages)
    clauses = [Query.term_query(SCHEMA, field, word, "freq") for field in ("text", "name") for word in words]
    clauses += [Query.term_query(SCHEMA, "identifiers", code, "freq") for code in codes]
    return Query.boolean_query([(Occur.Should, clause) for clause in clauses])


def literal_query(literal: str, languages: tuple[str, ...]) -> Query:
    clauses = [Query.term_query(SCHEMA, "identifiers", code, "freq") for code in identifiers(literal)]
    for words in dict.fromkeys(tuple(terms(literal, language)) for language in languages):
        if len(words) > 1:
            clauses.append(Query.phrase_query(SCHEMA, "text", list(words)))
        elif words and not clauses:
            clauses.append(Query.term_query(SCHEMA, "text", words[0], "freq"))
    return Query.boolean_query([(Occur.Should, clause) for clause in clauses])
