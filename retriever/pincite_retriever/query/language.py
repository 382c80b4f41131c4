"""Tells the user when a query is in a language that the embedding model does not know."""

from pincite_gateway.types import EmbedResult
from pincite_indexer.terms import content_terms, language_of, terms
from pincite_retriever.context import Context

MULTILINGUAL = "multilingual"
LEAST_STOP_WORDS = 2  # One is not enough, since "die casting" is English.


def note_foreign_language(context: Context, embedded: EmbedResult | None) -> None:
    known, query = embedded.embedder.languages if embedded else (), context.query
    if not known or any(_stop_words(query, language) >= LEAST_STOP_WORDS for language in known):
        return
    # The script shows some languages. Others show by their stop words, of which a query of two words has too few.
    language = language_of([query]) if not query.isascii() or query.count(" ") > LEAST_STOP_WORDS else known[0]
    is_latin = any(letter.isascii() and letter.isalpha() for letter in query)
    if embedded and language not in known and (not is_latin or _stop_words(query, language) >= LEAST_STOP_WORDS):
        add = "" if MULTILINGUAL in context.summary.spaces else f"`pincite spaces add {MULTILINGUAL}`, then "
        context.trace.note(
            f"The model of {embedded.space.id} does not know this query's language. "
            f"The space {MULTILINGUAL} would serve it: run {add}`pincite spaces use {MULTILINGUAL}`."
        )


def _stop_words(query: str, language: str) -> int:
    return len(terms(query, language)) - len(content_terms(query, language))
