"""Condenses a passage before it is embedded, by leaving out most function words, punctuation and bare figures.

A transformer's time grows with its tokens, and these tokens hardly move a sentence model's vector. They still reach the
keyword index, which is what finds a figure or a phrase. A query is never condensed.
"""

import re
from dataclasses import replace

from pincite_gateway.engine.card import BUILT_IN
from pincite_gateway.types import EmbedderConfig, EmbeddingSpace, fingerprint
from pincite_indexer.terms import language_of

RULES = "en-1"  # This is part of the fingerprint. Stores hold vectors that were made by it, so never change its effect.
MEASURED = {BUILT_IN["minilm"].weights}  # bench/condensing.py has shown that these models lose nothing by it.
# Negations stay. So do prepositions and full stops, without which a vector moves twice as far from the whole text's.
_FUNCTION_WORDS = frozenset(
    """a an the and or but if as than then so into about is are was were be been being am has have had having do does
    did will would shall can could may might it its this that these those there they them their we our us you your he
    his she her which who whom whose such also both each any other here thus""".split()  # noqa: SIM905
)
# In capitals, "US" and "IT" are names, and "May" is a month.
_AS_WRITTEN = _FUNCTION_WORDS | {word.title() for word in _FUNCTION_WORDS} - {"May"}
# A word may have an apostrophe, or join digits to letters, as in "can't", "COVID-19" and "10-K".
_WORD = re.compile(r"\d+(?:(?:[.,]\d+)+|-[A-Z]\b)|[^\W_]+(?:['’]t\b|-\d+\b)?(?:['’]s\b)?|(?<!\.)(?<!\. )\.(?!\S)")
_YEAR = re.compile(r"(?:19|20)\d\d")
LEAST_WORDS = 4  # A passage that would keep fewer words, such as a row of figures, is embedded whole.


def condense(text: str) -> str:
    words = _WORD.findall(text)
    content = [word for word in words if word not in _AS_WRITTEN]
    # Most passages have so many English function words that their language need not be guessed, which is slow.
    if len(content) > 0.88 * len(words) and language_of([text]) != "en":
        return text
    kept = [word for word in content if not (word[0].isdigit() and word[-1].isdigit()) or _YEAR.fullmatch(word)]
    return " ".join(kept) if len(kept) >= LEAST_WORDS else text


def is_condensed(space: EmbeddingSpace) -> bool:
    return any("condensed" in embedder.preprocessing for embedder in space.embedders)


def condensed(space: EmbeddingSpace) -> EmbeddingSpace:
    """The space as a store records it if its passages are condensed. Any space that was not measured stays as it is."""
    return replace(space, embedders=tuple(each for embedder in space.embedders for each in _split(embedder)))


def _split(embedder: EmbedderConfig) -> list[EmbedderConfig]:
    """Queries keep their embedder, and documents get one with a fingerprint of its own."""
    if embedder.preprocessing.get("weights") not in MEASURED or "document" not in embedder.roles:
        return [embedder]
    for_documents = replace(
        embedder,
        id=f"{embedder.id}-condensed",
        roles=("document",),
        preprocessing=embedder.preprocessing | {"condensed": RULES},
        fingerprint=fingerprint(embedder=embedder.fingerprint, condensed=RULES),
    )
    return [replace(embedder, roles=("query",)), for_documents] if "query" in embedder.roles else [for_documents]


def as_recorded(offered: EmbeddingSpace, record: EmbeddingSpace) -> EmbeddingSpace:
    """A store goes on as it began, whatever the settings now say."""
    return condensed(offered) if is_condensed(record) else offered
