"""A table's labels are too short to be matched by meaning, so the commonest ways to say one thing are listed here."""

from functools import cache

from pincite_indexer.terms import content_terms, terms

_GROUPS = """revenue sales turnover
    profit income earnings
    cost price expense expenditure spend spent pay paid purchases charge fee
    employees staff people headcount workforce employ workers
    debt borrowings
    provided generated flow
    used spent
    shareholders stockholders
    beginning opening start
    ending closing
    change variance increase decrease growth difference
    percent percentage
    phone telephone tel
    quantity qty
    first q1
    second q2
    third q3
    fourth q4"""


@cache
def _groups() -> list[frozenset[str]]:
    return [frozenset(content_terms(line)) for line in _GROUPS.split("\n")]


def synonyms(term: str) -> frozenset[str]:
    return frozenset().union(*(group for group in _groups() if term in group))


def spelled_out(acronym: str, label: str) -> list[str]:
    """The terms of the words in `label` whose initials are the acronym, as "earnings per share" is for EPS."""
    letters = "".join(filter(str.isalpha, acronym)).lower()
    for words in (terms(label), content_terms(label)) if acronym.isupper() and len(letters) > 1 else ():
        if (at := "".join(word[0] for word in words).find(letters)) >= 0:
            return words[at : at + len(letters)]
    return []
