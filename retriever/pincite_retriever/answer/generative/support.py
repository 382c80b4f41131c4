"""Decides whether passages support one sentence. It goes by words and figures, and not by meaning.

A figure is checked against its own cell or clause: its digits, its scale, its year and what it is a figure of.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from itertools import pairwise, permutations

from pincite_indexer.terms import content_terms, key_terms, plain, terms
from pincite_retriever.answer.agreement import Surroundings
from pincite_retriever.answer.clauses import Dated, dated_figures
from pincite_retriever.answer.figures import Figure, years_in
from pincite_retriever.answer.grid import Grid, grid_of
from pincite_retriever.answer.matching import Matcher
from pincite_retriever.answer.question import light_terms, parse
from pincite_retriever.answer.quotes import Quote, overlap, pieces
from pincite_retriever.answer.thesaurus import synonyms
from pincite_retriever.answer.units import figure_of
from pincite_retriever.types import Hit

SHARED = 0.6  # At least this share of a sentence's terms must be in the passages that it cites, or around them.
LEAST_OVERLAP = 0.25  # A sentence of a passage must have this share of them to be quoted for it.
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|nothing|none|without|nor)\b|n't", re.IGNORECASE)
_DENIAL = re.compile(rf"(?:{_NEGATION.pattern})(?:\s+(?!(?:and|but)\b)[^\W\d]+){{1,4}}", re.IGNORECASE)
_UP_OR_DOWN = re.compile(r"(?i)\b(?:(rose|grew|increased?|up)|fell|dropped|declined?|decreased?|down)\b")
_PREAMBLE = re.compile(r"(?i)^\W*(?:\d+[.)]\s|yes\b|no,|according to the \w+)")
_NUMBER_WORDS = "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|thirteen|fourteen|fifteen"
_NUMBER_WORD = re.compile(rf"(?i)\b({_NUMBER_WORDS})\b")


class Support:
    """Checks the sentences of one answer. A later sentence may compute with the figures of earlier ones."""

    def __init__(self, surroundings: Callable[[Hit], Surroundings]) -> None:
        self._surroundings = surroundings
        self._checked: list[Figure] = []

    def quotes_for(self, sentence: str, hits: Sequence[Hit]) -> list[Quote]:
        """The quotes that support the sentence, or none if these passages do not."""
        sentence = _in_digits(_PREAMBLE.sub("", plain(sentence).replace("*", "")))
        closest = [quote for hit in hits if overlap(sentence, quote := _closest(sentence, hit)) > 0]
        if not closest or not self._has_its_words(sentence, hits):
            return []
        claims = dated_figures(sentence)
        sources = [
            next((quote for hit in hits for quote in self._sources(claim, sentence, hit)), None) for claim in claims
        ]
        known = self._checked + [claim.figure for claim, source in zip(claims, sources, strict=True) if source]
        if not all(source or _is_computed(claim.figure, known) for claim, source in zip(claims, sources, strict=True)):
            return []
        quotes = [each for at, each in enumerate(sources) if each and each not in sources[:at]]
        quotes = quotes or [each for each in closest if claims or overlap(sentence, each) >= LEAST_OVERLAP]
        if not quotes or _negated(sentence) != _negated(" ".join(each.text for each in quotes), sentence):
            return []
        if _has_wrong_direction(sentence, claims):
            return []
        self._checked = known
        return quotes if self._has_its_years(sentence, claims, quotes) else []

    def _has_its_words(self, sentence: str, hits: Sequence[Hit]) -> bool:
        language, around = hits[0].language, list(map(self._surroundings, hits))
        own = set(terms(_in_digits(" ".join(f"{hit.context} {hit.text}" for hit in hits)), language))
        near = own.union(*(each.terms | each.subject for each in around))
        if language == "en" and not set(filter(str.isalpha, parse(sentence, []).proper_nouns)) <= near:
            return False
        wanted = {
            term
            for term in set(key_terms(_UP_OR_DOWN.sub("", sentence), language)) - light_terms()
            if not term[0].isdigit()
        }
        found = sum(1 if term in own or synonyms(term) & own else 0.7 * (term in near) for term in wanted)
        return found >= SHARED * len(wanted)

    def _has_its_years(self, sentence: str, claims: list[Dated], quotes: list[Quote]) -> bool:
        """A year that goes with no figure must be in the quotes or, if they have none, around them."""
        years = set(years_in(sentence))
        for quote in quotes:
            grid = grid_of(quote.hit)
            nearest = f"{quote.text} {grid.header} {grid.title} {quote.hit.text}" if grid else quote.text
            around = self._surroundings(quote.hit)
            years = {
                year
                for year in years
                if around.lacks_year([year], nearest, quote.hit.text or "")
                or not (around.year or years_in(around.prose + nearest))
            }
        return not years

    def _sources(self, claim: Dated, sentence: str, hit: Hit) -> Iterator[Quote]:
        """Each row or sentence of the passage that gives this figure, for this year and this thing."""
        scales = self._surroundings(hit).prose.lower()
        if grid := grid_of(hit):
            yield from _cells(claim, sentence, grid, scales)
        for piece in sorted(pieces(hit), key=lambda each: -overlap(sentence, each)):
            # In a table's row, only the label is prose.
            text = _in_digits(
                plain(piece.text.partition(" | ")[0] if grid and piece.text != grid.header else piece.text)
            )
            for source in dated_figures(" ".join(text.split())):
                is_same_year = None in (claim.year, source.year) or claim.year == source.year
                if (
                    is_same_year
                    and _agrees(claim.figure, source.figure)
                    and (grid or overlap(sentence, piece) >= LEAST_OVERLAP)
                ):
                    yield piece


def _cells(claim: Dated, sentence: str, grid: Grid, scales: str) -> Iterator[Quote]:
    # The clause says what the figure is of, unless it leaves that to the rest of the sentence.
    matchers = [Matcher(parse(text, [])) for text in (claim.clause, sentence)]
    for row in grid.rows:
        for column in range(len(row.cells)):
            if not (figure := figure_of(grid, row, column)):
                continue
            if not figure.scale and claim.figure.scale and f"in {claim.figure.scale}" in scales:
                figure = figure._replace(scale=claim.figure.scale)
            years = grid.years(row, column)
            if _agrees(claim.figure, figure) and (not (years and claim.year) or claim.year in years):
                labels = (
                    [f"{each.section} {each.cells[0]}" for each in grid.rows],
                    [each.cells[0] for each in grid.rows],
                )
                at = grid.rows.index(row)
                is_its_row = any(_fits_best(match, its, at) for match in matchers for its in labels)
                if is_its_row and _fits_best(matchers[1], grid.columns[1:], column - 1, unnamed=True):
                    yield row.line


def _fits_best(match: Matcher, labels: list[str], at: int, *, unnamed: bool = False) -> bool:
    """Whether no other label fits the sentence clearly better. With `unnamed`, the sentence need name none of them."""
    fits = [len(each.credit) - 0.3 * each.unasked if each.credit else -9 for each in map(match, labels)]
    if not 0 <= at < len(fits) or max(fits) <= 0:
        return True
    return fits[at] >= max(fits) - 0.5 - unnamed


def _agrees(claim: Figure, source: Figure) -> bool:
    """A claim may round its source and change its scale. It may also copy the digits and give no scale."""
    if (claim.is_percent and source.currency) or (source.is_percent and claim.currency):
        return False
    if claim.currency and source.currency and claim.currency[-1] != source.currency[-1]:
        return False
    if not claim.scale and abs(claim.number) == abs(source.number):
        return True
    step = claim._replace(number=Decimal(1).scaleb(int(claim.number.as_tuple().exponent))).value
    return abs(abs(claim.value) - abs(source.value)) <= step / 2 and (
        abs(claim.number) >= 1 or claim.value == abs(source.value)
    )


def _has_wrong_direction(sentence: str, claims: list[Dated]) -> bool:
    """Whether it says that something rose from one year's figure to the next, when it fell, or the other way round."""
    by_year = {claim.year: abs(claim.figure.value) for claim in reversed(claims) if claim.year}
    words = _UP_OR_DOWN.findall(sentence)
    if len(words) != 1 or len(by_year) != 2 or not re.search(r"\bfrom\b", sentence) or len(claims) > 2:
        return False
    return bool(words[0]) != (by_year[max(by_year)] > by_year[min(by_year)])


def _is_computed(claim: Figure, known: list[Figure]) -> bool:
    """Whether it is the sum, the difference or the percentage change of two figures that have been checked."""
    for one, other in permutations(known[-8:], 2):
        a, b = abs(one.value), abs(other.value)
        is_ratio = claim.is_percent and not one.is_percent
        results = [100 * (a - b) / b, 100 * a / b] if is_ratio and b else [] if is_ratio else [a + b, a - b]
        if any(_agrees(claim, Figure(result)) for result in results):
            return True
    return False


def _closest(sentence: str, hit: Hit) -> Quote:
    """Find the one or two sentences of the passage that share the most terms with `sentence`."""
    singles = pieces(hit)
    pairs = [Quote(hit, a.start, b.end) for a, b in pairwise(singles)]
    scored = [(overlap(sentence, each), each) for each in singles] + [
        (overlap(sentence, each) - 0.15, each) for each in pairs
    ]
    return max(scored, key=lambda pair: pair[0], default=(0, Quote(hit, 0, 0)))[1]


def _negated(text: str, about: str | None = None) -> bool:
    """Whether the text denies anything or, with `about`, anything that that sentence speaks of."""
    text = plain(text)
    after = [content_terms(" ".join(text[found.end() :].split()[:4]))[:2] for found in _NEGATION.finditer(text)]
    if about is None:
        return bool(after)
    denied = [content_terms(" ".join(about[found.end() :].split()[:4]))[:2] for found in _NEGATION.finditer(about)]
    if denied:  # The sentence's own denials must each be the text's too.
        return all(any(not words or set(words) & set(theirs) for theirs in after) for words in denied) and bool(after)
    # A word counts as denied if it is the first after a "not", or if the text has it nowhere but soon after one.
    only_denied = set(content_terms(text)) - set(content_terms(_DENIAL.sub(" ", text))) - light_terms()
    return not only_denied.union(*(words[:1] for words in after)).isdisjoint(terms(about))


def _in_digits(text: str) -> str:
    return _NUMBER_WORD.sub(lambda word: str(_NUMBER_WORDS.split("|").index(word[0].lower()) + 2), text)
