"""A literal is a quoted phrase, or a query that is one identifier or figure. Passages that hold it come first."""

import re
import unicodedata
from collections import Counter

from pincite_indexer.sentences import HAN_AND_KANA
from pincite_indexer.terms import IDENTIFIER, plain, terms
from pincite_indexer.types import Passage
from pincite_retriever.context import Context
from pincite_retriever.types import Candidate, in_order

MAX_PHRASES, MOST_OTHER_WORDS = 8, 6
DEPTH = 100  # How many chunks are checked for each literal.
_QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')
_FIGURE = r"[-−+(]?[$€£¥]? ?\(?\d(?:[\d,.']*\d)?\)? ?[%€]?\)?"
_UNSPACED_WORD = f"[{HAN_AND_KANA}]{{2,8}}"


def literals(query: str) -> list[str]:
    """A phrase is a literal only if it is a good part of the query. A long question may merely quote a word."""
    query = plain(query).strip()
    if phrases := [phrase.strip() for phrase in _QUOTED.findall(query) if _unaccented(phrase).strip()]:
        return phrases[:MAX_PHRASES] if len(_QUOTED.sub("", query).split()) <= MOST_OTHER_WORDS else []
    lone = query.rstrip("?") or query
    is_literal = re.fullmatch(f"{IDENTIFIER}|{_UNSPACED_WORD}|{_FIGURE}", lone) or (
        " " not in lone and (not terms(lone) or re.search(r"\w_|\(\)", lone))
    )
    return [lone] if is_literal and _unaccented(lone).strip() else []  # An accent alone leaves nothing to find.


def promote_literals(context: Context, candidates: list[Candidate]) -> list[Candidate]:
    """A passage goes up one tier for each literal that it holds. The others stay, below those."""
    counts: Counter[int] = Counter()
    for literal in literals(context.query):
        likely = [*context.reader.search_literal(literal, DEPTH, context.scope), *(c.chunk_id for c in candidates[:20])]
        pattern, passages = _pattern(literal), context.passages(dict.fromkeys(likely))
        holding = [each for each in passages if pattern.search(_unaccented(each.text or ""))]
        if re.fullmatch(_FIGURE, literal):  # A figure earns one tier for its value, and another if it is printed so.
            with_value = {each.chunk_id for each in passages if _has_value(each, literal)}
            holding = [each for each in holding if each.chunk_id in with_value]
            counts.update(with_value)
        counts.update(each.chunk_id for each in holding)
    if not counts:
        return candidates
    context.trace.record("literal", dict(counts.most_common()))
    known = {chunk_id: Candidate(chunk_id, 0.0) for chunk_id in counts} | {each.chunk_id: each for each in candidates}
    return in_order(each._replace(literals=counts[each.chunk_id]) for each in known.values())


def _has_value(passage: Passage, figure: str) -> bool:
    return set(terms(figure, passage.language)) <= set(terms(passage.text or "", passage.language))


def _pattern(literal: str) -> re.Pattern[str]:
    words = r"\s+".join(map(re.escape, _unaccented(literal).split()))
    starts, ends = (letter.isascii() and letter.isalnum() for letter in (words[0], words[-1]))
    # A literal must match a whole token: "3.11" is not in "3.11.4", and "C" is not in "C++".
    whole = r"(?<![A-Za-z0-9])(?<!\d\.)" * starts + words + r"(?![A-Za-z0-9+#]|\.\d)" * ends
    is_acronym = literal.isalpha() and literal.isupper()  # Case matters here, or NOT would match every "not".
    return re.compile(whole, 0 if is_acronym else re.IGNORECASE)


def _unaccented(text: str) -> str:
    return text if text.isascii() else re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", plain(text)))
