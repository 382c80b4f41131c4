"""An abbreviation that a document defines matches its long form throughout that document, and the other way round."""

import re
from collections.abc import Iterable, Iterator

from pincite_indexer.terms import content_terms, terms, word_pairs

_IN_BRACKETS = re.compile(r"\((?:the )?[\"“]?([A-Z][A-Za-z&]{0,8}[A-Z])s?[\"”]?\)")
_CAPITALS = re.compile(r"[A-Z][A-Za-z&]*[A-Z]")
_WORD = re.compile(r"[^\W\d_]+")
LONGEST_FORM = 120  # A long form is sought in this many characters before the bracket.


class Abbreviations:
    def __init__(self, texts: Iterable[str], language: str) -> None:
        defined = dict(pair for text in texts for pair in definitions(text))
        self._language = language
        self._long = {short: content_terms(long, language) for short, long in defined.items()}
        # A long form is found by its word pairs, since a chunk's pairs are at hand.
        self._by_first_pair: dict[str, list[tuple[set[str], str]]] = {}
        for short, words in self._long.items():
            if pairs := word_pairs(words):
                self._by_first_pair.setdefault(pairs[0], []).append((set(pairs), short))

    def other_forms(self, text: str, pairs: list[str]) -> list[list[str]]:
        """The terms of each form that the text lacks, where it has the other. `pairs` are the text's word pairs."""
        if not self._long:
            return []
        as_short = self._long.keys() & _CAPITALS.findall(text)
        begun = (each for pair in self._by_first_pair.keys() & pairs for each in self._by_first_pair[pair])
        as_long = {short for needed, short in begun if needed.issubset(pairs)}
        return [self._long[short] for short in sorted(as_short - as_long)] + [
            terms(short, self._language) for short in sorted(as_long - as_short)
        ]


def definitions(text: str) -> Iterator[tuple[str, str]]:
    """Yields ("EPS", "earnings per share") for "earnings per share (EPS)"."""
    for bracket in _IN_BRACKETS.finditer(text):
        before = _WORD.findall(text, max(bracket.start() - LONGEST_FORM, 0), bracket.start())
        if long := _long_form("".join(filter(str.isalpha, bracket[1])).lower(), before):
            yield bracket[1], long


def _long_form(letters: str, before: list[str]) -> str:
    """After Schwartz and Hearst (2003): the last words must start with the first letter, and hold the rest in order.

    Of the runs of words that do, the one whose initials give most of the letters is taken.
    """
    best, most = "", 0
    for count in range(1, min(len(letters) + 3, len(before)) + 1):
        words = " ".join(before[-count:]).lower()
        initials = _in_order(letters, "".join(word[0] for word in words.split()))
        if (
            initials > most
            and words[0] == letters[0]
            and words != letters
            and _in_order(letters, words) == len(letters)
        ):
            best, most = words, initials
    return best


def _in_order(letters: str, text: str) -> int:
    """Counts how many of the letters, from the first on, stand in the text in the same order."""
    rest = iter(text)
    return sum(letter in rest for letter in letters)
