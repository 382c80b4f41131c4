"""A word that is in no document is replaced by a near spelling from the documents' own words, or else completed.

The index holds stems and not words. So it only says which stems exist, and the words are read from passages with them.
"""

import re
import string
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection
from contextlib import suppress
from functools import lru_cache

from pincite_gateway.errors import PinciteError
from pincite_gateway.gateway import Gateway
from pincite_gateway.ruler import Ruler
from pincite_indexer.backends import KeywordReader
from pincite_indexer.keywords import Keyword
from pincite_indexer.terms import analyzer, content_terms, terms
from pincite_indexer.types import Scope, with_context
from pincite_retriever.context import Context

SHORTEST, LONGEST = 4, 30  # A shorter word is one letter away from too many others.
LONG_WORD = 7  # People seldom get the first letter wrong, so a shorter word keeps it: "cider" is not "rider".
SHORTEST_PREFIX = 2
MOST_CORRECTED = 3
MOST_WORDS = 40  # A longer query was pasted and not typed, and has enough other words.
COMPLETIONS = 8
PASSAGES = 8  # The documents' own spellings are read from this many passages.
LONGEST_ENDING = 5  # Stemming takes at most about this many letters off a word.
# A word stands between spaces or punctuation. Anything joined to a digit, or by a dot, is part of an identifier.
_WORD = re.compile(r"(?<![\w@/\\])(?<!\w[.:])(?<!\d-)[^\W\d_]+(?![\w@/\\+#(]|[.:]\w|-\d)")
_QUOTED = re.compile(r'["“„«][^"“”„«»]*["”“»]')
_ALPHABETS = string.ascii_lowercase, "абвгдежзийклмнопрстуфхцчшщъыьэюя", "αβγδεζηθικλμνξοπρσςτυφχψω"


def corrected(context: Context) -> str:
    """The query with its unknown words corrected, and its last word completed. A note tells of each correction."""
    query = context.query
    words = list(_WORD.finditer(_QUOTED.sub(lambda quoted: "_" * len(quoted[0]), query)))
    if not words or len(words) > MOST_WORDS:
        return query
    last = words[-1] if words[-1].end() == len(query) and len(words[-1][0]) >= SHORTEST_PREFIX else None
    changes = {}
    if last and context.request.typing and (whole := _completion(context, last[0])):
        changes[last] = last[0] + whole[len(last[0]) :]
        words.pop()
    unknown = unknown_words(context.index, [each[0] for each in words if _may_be_misspelt(each[0])], context.scope)
    for word in [each for each in words if each[0] in unknown and not _is_in_dictionary(context, each[0])]:
        if len(changes) < MOST_CORRECTED and (
            right := _near_spelling(context, word[0]) or (word is last and _completion(context, word[0]))
        ):
            changes[word] = right.capitalize() if word[0].istitle() else right
            context.trace.note(f"No document has “{word[0]}”, so “{changes[word]}” was searched for.")
    for word, right in sorted(changes.items(), key=lambda change: -change[0].start()):
        query = query[: word.start()] + right + query[word.end() :]
    return query


def unknown_words(index: KeywordReader, words: Collection[str], scope: Scope | None) -> list[str]:
    """The words that no document in the scope has, in its text or in its name. Stop words do not count."""
    unknown = list(words)
    for language in index.languages:
        missing = set(content_terms(" ".join(unknown), language))
        for field in ("text", "name"):
            missing -= index.known_terms(field, missing, scope) if missing else set()
        unknown = [word for word in unknown if missing and missing.intersection(content_terms(word, language))]
    return unknown


def _may_be_misspelt(word: str) -> bool:
    """A capital inside a word makes it an acronym or an identifier."""
    return SHORTEST <= len(word) <= LONGEST and word[1:].islower()


def _is_in_dictionary(context: Context, word: str) -> bool:
    """A word that the model has a token for is a real one, and a search for "horse" must not find "house"."""
    space_id = context.summary.text_space
    with suppress(PinciteError):
        if space_id and context.summary.vectors.get((space_id, "text")):  # Otherwise the model may not be at hand.
            return _ruler(context.gateway, space_id).count(word) == 1
    return False


@lru_cache(maxsize=8)
def _ruler(gateway: Gateway, space_id: str) -> Ruler:
    return gateway.ruler(space_id)


def _near_spelling(context: Context, word: str) -> str | None:
    edits = _edits(_folded(word))
    stems = {stem for language in context.languages for stem in analyzer(language).analyze(" ".join(edits))}
    return _own_word(context, context.index.known_terms("text", stems, context.scope), edits.__contains__)


def _edits(word: str) -> set[str]:
    """Every word that differs by one letter left out, added or replaced, or by two neighbours swapped."""
    letters = next((alphabet for alphabet in _ALPHABETS if word[0] in alphabet), "")
    halves = [(word[:at], word[at:]) for at in range(len(word) < LONG_WORD, len(word) + 1)]
    return {
        *(left + right[1:] for left, right in halves),
        *(left + right[1::-1] + right[2:] for left, right in halves),
        *(left + letter + right[skip:] for left, right in halves for letter in letters for skip in (0, 1)),
    }


def _completion(context: Context, start: str) -> str | None:
    """The word that begins so. What has been typed may be shorter than its stem, or longer."""
    prefix = _folded(start)
    shorter = [prefix[:-cut] for cut in range(1, min(LONGEST_ENDING, len(prefix) - SHORTEST_PREFIX) + 1)]
    stems = {
        *context.index.terms_starting(prefix, COMPLETIONS, context.scope),
        *context.index.known_terms("text", [*shorter[:LONGEST_ENDING], *terms(prefix)], context.scope),
    }
    return _own_word(context, stems, lambda word: word.startswith(prefix), preferred=prefix)


def _own_word(context: Context, stems: set[str], fits: Callable[[str], bool], preferred: str = "") -> str | None:
    """Of the documents' words that fit, the one that the passages nearest to the rest of the query use most."""
    rest = [Keyword("text", term, 0.3) for term in content_terms(context.query, context.languages[0])]
    for others in (rest, []) if stems else ():  # The rest of the query may find only passages with no such word.
        found = context.index.search_chunks(
            [*(Keyword("text", s) for s in sorted(stems)), *others], PASSAGES, context.scope
        )
        votes = defaultdict[str, float](float)
        for rank, passage in enumerate(context.passages(found), 1):
            own = dict.fromkeys(re.findall(r"[^\W\d_]+", with_context(passage.context, passage.text or "").lower()))
            for word in filter(lambda word: fits(_folded(word)), own):
                votes[word] += 1 / rank
        if votes:
            return max(votes, key=lambda word: (_folded(word) == preferred, votes[word]))
    return None


def _folded(word: str) -> str:
    """The word in lower case, with no accents on its Latin letters."""
    if word.isascii():
        return word.lower()
    return unicodedata.normalize(
        "NFC", re.sub(r"(?<=[a-z])[\u0300-\u036f]+", "", unicodedata.normalize("NFD", word.casefold()))
    )
