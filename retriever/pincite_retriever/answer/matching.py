"""Scores how well a cell's labels say what a question asks, and how little else they say."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from pincite_indexer.terms import content_terms, terms
from pincite_retriever.answer.figures import YEAR
from pincite_retriever.answer.question import Question, light_terms
from pincite_retriever.answer.thesaurus import spelled_out, synonyms

SYNONYM = 0.85  # A synonym earns this share of what the word itself would.
ASIDE, LIGHT = 0.25, 0.2  # A label's word counts this much if it is in brackets, or is one that only frames it.
CONTRARY = 3.0  # It counts this much if it makes the label another thing: "other income" is not income.
_CONTRARY = frozenset(terms("other non before excluding"))
# These parts of a label qualify it without changing what it is: "Receivables, net of allowances (Note 3)".
_ASIDE = re.compile(r"\([^)]*\)|\b(?:net of|including|less)\b.*|\^\S+")


class Match(NamedTuple):
    credit: dict[str, float]  # This says how fully the label has each term of the question, from 0 to 1.
    asked: float  # These two are the weights of the label's words that the question has, and that it lacks.
    unasked: float

    @property
    def precision(self) -> float:
        return self.asked / (self.asked + self.unasked) if self.unasked else 1.0


class Matcher:
    """Matches labels against one question. A table repeats its labels, so each is matched only once."""

    def __init__(self, question: Question) -> None:
        self._question = question
        self._named = set(terms(" ".join([*(name.text for name in question.names), *question.codes])))
        self._named |= _CONTRARY.intersection(terms(question.text))
        self._known: dict[str, Match] = {}

    def __call__(self, label: str) -> Match:
        if label not in self._known:
            self._known[label] = self._match(label)
        return self._known[label]

    def _match(self, label: str) -> Match:
        weights, question = _weighted(label), self._question
        used = self._named | question.light
        credit = {term: 1.0 for term in question.light if term in weights}
        for term, word in question.topic.items():
            if term in weights or (word.istitle() and term in terms(label)):
                found, credit[term] = {term}, 1.0
            elif found := set(spelled_out(word, label)):
                credit[term] = 1.0
            elif term not in question.proper_nouns and (found := weights.keys() & synonyms(term)):
                credit[term] = SYNONYM
            used |= found
        for acronym in re.findall(r"\b[A-Z][A-Z&]+\b", label):
            if found := set(spelled_out(acronym, question.text)):
                credit |= dict.fromkeys(found & question.topic.keys(), 1.0)
                used |= set(terms(acronym))
        asked = sum(weight for term, weight in weights.items() if term in used)
        return Match(credit, asked, sum(weights.values()) - asked)


def best_credit(matches: Iterable[tuple[float, Match]]) -> dict[str, float]:
    """Each term's highest credit in any label, where each label counts by its weight."""
    credit: dict[str, float] = {}
    for weight, match in matches:
        credit |= {term: weight * its for term, its in match.credit.items() if weight * its > credit.get(term, 0)}
    return credit


@lru_cache(maxsize=20_000)
def _weighted(label: str) -> dict[str, float]:
    label = YEAR.sub(" ", label).replace("%", " percent ").replace("_", " ")
    weights = dict.fromkeys(content_terms(label), ASIDE) | dict.fromkeys(content_terms(_ASIDE.sub(" ", label)), 1.0)
    # Some of these are stop words. In "inventories and other assets", "other" only adds to what is named.
    weights |= dict.fromkeys(_CONTRARY.intersection(terms(_ASIDE.sub(" ", label).replace("and other", ""))), CONTRARY)
    return {
        term: 0 if term.isdecimal() and len(term) < 3 else weight * (LIGHT if term in light_terms() else 1)
        for term, weight in weights.items()
    }
