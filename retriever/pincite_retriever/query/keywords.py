"""Turns a query into weighted keywords, so that a long question is not drowned by its instructions."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from pincite_indexer.keywords import Keyword
from pincite_indexer.keywords.subject import WORD
from pincite_indexer.sentences import sentences
from pincite_indexer.terms import COMPOUNDING, compound_parts, content_terms, identifiers, terms, word_pairs

# docs/benchmarks.md says what each of these weights is worth.
PAIR, HEADING, PART = 0.25, 0.25, 0.5
NAME = 0.3  # A name that has chosen the document has done its work, and counts only this much in a passage.
ASIDE = 0.6  # This is the weight of a sentence that is not the question, in a query that has one.
SATURATION = 4  # A repeated word counts for more, but never more than five times as much.
LONG_QUERY = 12  # Only a query of more words than this is taken to hold instructions.
MOST_KEYWORDS = 600
_INSTRUCTIONS = """please answer question respond response give provide tell explain describe calculate compute round
    decimal assume address help want need use utilize rely base primarily clearly only following shown information
    details write format"""


def keywords_of(query: str, names: Collection[str], languages: tuple[str, ...]) -> list[Keyword]:
    """A query is too short to show its language, so it is stemmed for each of the store's `languages`."""
    found: dict[tuple[str, str], Keyword] = {}
    ignored = f"{_INSTRUCTIONS * (query.count(' ') >= LONG_QUERY)} {_stop_words(query, languages)}"
    for language in languages:
        found |= {
            keyword[:2]: keyword for keyword in _keywords(query, " ".join(names), _terms(ignored, language), language)
        }
    codes = (code for code in identifiers(query) if not code.replace("-", "").isalpha())
    every = [*found.values(), *(Keyword("code", code) for code in dict.fromkeys(codes))]
    return every if len(every) <= MOST_KEYWORDS else sorted(every, key=lambda each: -each.weight)[:MOST_KEYWORDS]


def _weighted_sentences(query: str) -> list[tuple[str, float]]:
    if "?" not in query:
        return [(query, 1.0)]
    found = (query[start:end] for start, end in sentences(query))
    return [(sentence, 1.0 if "?" in sentence else ASIDE) for sentence in found]


def _stop_words(query: str, languages: tuple[str, ...]) -> str:
    """The stop words of the query's likeliest language. Another language's stemmer would take them for key words."""
    if len(languages) < 2:
        return ""
    words = set(WORD.findall(query))
    most = max(([word for word in words if not content_terms(word, each)] for each in languages), key=len)
    return " ".join(most) if len(most) > 1 else ""


def _keywords(query: str, names: str, ignored: frozenset[str], language: str) -> list[Keyword]:
    words, pairs, counts = dict[str, float](), dict[str, float](), Counter[str]()
    for sentence, weight in _weighted_sentences(query):
        content = [word for word in content_terms(sentence, language) if word not in ignored]
        counts.update(content)
        for found, weights in (content, words), (word_pairs(content), pairs):
            weights.update({term: max(weight, weights.get(term, 0)) for term in found})
    named = terms(names, language) if names else []
    keywords = []
    for word, weight in (words or dict.fromkeys(terms(query, language), 1.0)).items():
        count = counts[word] or 1
        weight *= count * (SATURATION + 1) / (count + SATURATION)
        keywords.append(Keyword("name", word, weight))
        weight *= NAME if word in named else 1
        keywords += Keyword("text", word, weight), Keyword("heading", word, HEADING * weight)
        if language in COMPOUNDING:  # The word may be a part of a compound, or be a compound that a passage spells out.
            keywords.append(Keyword("part", word, PART * weight))
            ends = (part for part in compound_parts(word) if word.startswith(part) or word.endswith(part))
            keywords[:0] = (Keyword("text", part, PART * weight * len(part) / len(word)) for part in ends)
    of_names = word_pairs(named)
    return keywords + [Keyword("pair", pair, PAIR * weight) for pair, weight in pairs.items() if pair not in of_names]


@lru_cache(maxsize=16)
def _terms(words: str, language: str) -> frozenset[str]:
    return frozenset(terms(words, language))
