"""A quoted phrase, or a query that is one identifier: passages that hold it word for word come first."""

import re
import unicodedata
from itertools import islice

from pincite_indexer.sentences import HAN_AND_KANA
from pincite_indexer.terms import IDENTIFIER, plain, terms
from pincite_indexer.types import Ranking
from pincite_retriever.fusion import best_first
from pincite_retriever.run import Run

MAX_PHRASES = 8
CANDIDATES = 100
_QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')
_UNSPACED_WORD = f"[{HAN_AND_KANA}]{{2,8}}"


def literals(query: str) -> list[str]:
    query = plain(query).strip()
    if phrases := [phrase.strip() for phrase in _QUOTED.findall(query) if _unaccented(phrase).strip()]:
        return phrases[:MAX_PHRASES]
    lone = query.rstrip("?") or query
    is_literal = re.fullmatch(f"{IDENTIFIER}|{_UNSPACED_WORD}", lone) or (
        " " not in lone and (not terms(lone) or re.search(r"\w_|\(\)", lone))
    )
    return [lone] if is_literal and _unaccented(lone).strip() else []  # An accent alone leaves nothing to find.


def literals_first(run: Run, ranking: Ranking) -> Ranking:
    """Each literal that a passage holds adds 1 to a score of at most 1. So it excludes nothing."""
    counts: Ranking = {}
    for literal in literals(run.query):
        if terms(literal):
            candidates = list(run.view.keywords().search_literal(literal, CANDIDATES, run.scope))
        else:
            candidates = run.view.chunks.containing(literal, CANDIDATES, run.scope)
        pattern = _pattern(literal)
        for passage in run.passages([*dict.fromkeys([*candidates, *islice(ranking, 20)])]):
            if pattern.search(_unaccented(passage.text or "")):
                counts[passage.chunk_id] = counts.get(passage.chunk_id, 0) + 1
    if not counts:
        return ranking
    run.stages["literal"] = best_first(counts)
    top = max([*ranking.values(), 1.0])
    return best_first(
        ranking | {chunk_id: ranking.get(chunk_id, 0) + 1.001 * top * count for chunk_id, count in counts.items()}
    )


def _pattern(literal: str) -> re.Pattern[str]:
    words = r"\s+".join(map(re.escape, _unaccented(literal).split()))
    starts, ends = (letter.isascii() and letter.isalnum() for letter in (words[0], words[-1]))
    # "3.11" is not in "3.11.4", nor "C" in "C++".
    whole = r"(?<![A-Za-z0-9])(?<!\d\.)" * starts + words + r"(?![A-Za-z0-9+#]|\.\d)" * ends
    return re.compile(whole, 0 if literal.isalpha() and literal.isupper() else re.IGNORECASE)  # NOT is not "not"


def _unaccented(text: str) -> str:
    return text if text.isascii() else re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFD", plain(text)))
