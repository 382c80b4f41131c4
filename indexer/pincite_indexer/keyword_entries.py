"""What goes into the keyword index, and the queries that find it again.

A query is built from terms and never parsed, so no character in it is syntax.
"""

import re
from collections.abc import Iterator
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from pincite_indexer.catalog.documents import Document
from pincite_indexer.terms import LANGUAGES, analyzer, identifier_analyzer, key_terms, spaced, terms

SCHEMA = (
    tantivy.SchemaBuilder()
    .add_integer_field("chunk", indexed=True, fast=True)
    .add_integer_field("document", indexed=True, fast=True)
    .add_text_field("text", tokenizer_name="words")
    .add_text_field("name", tokenizer_name="words", index_option="freq")  # here only, so a rename embeds nothing
    .add_text_field("identifiers", tokenizer_name="identifiers", index_option="freq")
    .build()
)
_JOINTS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_]{2})")  # in AcmeReport2021


def configured(index: tantivy.Index) -> tantivy.Index:
    index.register_tokenizer("words", analyzer("en"))
    index.register_tokenizer("identifiers", identifier_analyzer())
    index.config_reader("manual")
    return index


def name_of(document: Document) -> str:
    """Its file's name and folder, and its label."""
    path = Path(document.path)
    file_name = f"{path.parent.name} {path.stem}"
    return " ".join(dict.fromkeys(f"{file_name} {_JOINTS.sub(' ', file_name)} {document.label}".split()))


def entries(document: Document, texts: dict[int, str]) -> Iterator[tantivy.Document]:
    """One for the whole document, which goes when its first chunk does, and then one for each chunk."""
    name = spaced(name_of(document))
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
    yield entry(next(iter(texts)), "\n".join(texts.values()))
    for chunk_id, text in texts.items():
        made = entry(chunk_id, text)
        made.add_text("identifiers", text)
        yield made


def words_query(query: str, languages: list[str]) -> Query:
    """A query is too short to show its language, so it is stemmed as each that the store has."""
    words = dict.fromkeys(word for language in languages for word in key_terms(query, language))
    clauses = [Query.term_query(SCHEMA, field, word, "freq") for field in ("text", "name") for word in words]
    codes = [code for code in identifier_analyzer().analyze(spaced(query)) if not code.replace("-", "").isalpha()]
    clauses += [Query.term_query(SCHEMA, "identifiers", code, "freq") for code in dict.fromkeys(codes)]
    return Query.boolean_query([(Occur.Should, clause) for clause in clauses])


def literal_query(literal: str, languages: list[str]) -> Query:
    clauses = [
        Query.term_query(SCHEMA, "identifiers", code, "freq") for code in identifier_analyzer().analyze(spaced(literal))
    ]
    for words in dict.fromkeys(tuple(terms(literal, language)) for language in languages):
        if len(words) > 1:
            clauses.append(Query.phrase_query(SCHEMA, "text", list(words)))
        elif words and not clauses:
            clauses.append(Query.term_query(SCHEMA, "text", words[0], "freq"))
    return Query.boolean_query([(Occur.Should, clause) for clause in clauses])
