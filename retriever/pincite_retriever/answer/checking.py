"""Checks a written answer against its passages. A model's citations are never trusted unchecked.

The check is by words, not by meaning. It catches a claim that the passage does not make, a changed number and
a wrong negation. It can pass a claim that rearranges the passage's own words, and can doubt a free paraphrase.
A picture has no words, so a sentence that rests on one keeps its citation and is marked as not checked.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise

from pincite_indexer.sentences import sentences
from pincite_indexer.terms import key_terms, plain, terms
from pincite_retriever.answer.quoted import Quote, overlap, pieces
from pincite_retriever.answer.types import Sentence
from pincite_retriever.types import Hit

SHARED = 0.6  # At least this share of a sentence's terms must be in the passages that it cites.
UNSUPPORTED = "[unsupported]"
UNCHECKED = "[from a picture, not checked]"
# This matches the citations [2], [1, 3] and [2: "words"], but not the index in x[2] or a Markdown link.
_CITATION = re.compile(
    r"""\s*(?<!\b[A-Za-z])\[(\d{1,4}(?:\s*,\s*\d{1,4})*)(?:\s*:\s*["“]?(.{0,1000}?)["”]?)?\](?!\()""", re.DOTALL
)
# A placeholder replaces each citation while the text is split into sentences, since a quote may have full stops.
_HELD = re.compile(r"\ue000(\d+)\ue001")
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|nothing|none|without)\b|n't", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen"


@dataclass
class Checked:
    sentences: list[Sentence] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)  # Citation number n is quotes[n - 1].
    notes: list[str] = field(default_factory=list)
    text: str = ""


def check(written: str, hits: list[Hit]) -> Checked:
    claimed: list[list[tuple[int, str]]] = []

    def hold(found: re.Match[str]) -> str:
        claimed.append([(int(number), found[2] or "") for number in found[1].split(",")])
        return f"\ue000{len(claimed) - 1}\ue001"

    held = _CITATION.sub(hold, re.sub("[\ue000\ue001]", "", written))
    # A citation after a full stop belongs before it.
    held = re.sub(r"([.!?。]+)((?:\ue000\d+\ue001)+)\.?", r"\2\1", held)
    result = Checked()
    pictures = {number: Quote(hit, 0, 0) for number, hit in enumerate(hits, 1) if not hit.text}
    for start, end in sentences(held):
        span = held[start:end]
        sentence = _HELD.sub("", span).strip()
        if not terms(sentence) or (sentence.endswith(":") and not _HELD.search(span)):  # It makes no claim to check.
            result.text += _HELD.sub("", span)
            continue
        cited = [each for number in _HELD.findall(span) for each in claimed[int(number)]]
        seen = {number: pictures[number] for number, _ in cited if number in pictures}
        quotes = _quotes(sentence, [each for each in cited if each[0] not in seen], hits, result.notes)
        numbers = []
        for quote in [*quotes, *seen.values()]:
            if quote not in result.quotes:
                result.quotes.append(quote)
            numbers.append(result.quotes.index(quote) + 1)
        result.sentences.append(Sentence(sentence, numbers, bool(quotes)))
        marks = "".join(f"[{number}]" for number in numbers) or UNSUPPORTED
        if seen and not quotes:
            marks += f" {UNCHECKED}"
        result.text += f"{sentence} {marks}{span[len(span.rstrip()) :]}"
    return result


def _quotes(sentence: str, cited: list[tuple[int, str]], hits: list[Hit], notes: list[str]) -> list[Quote]:
    """Find the quotes that support the sentence. The list is empty if the sentence is unsupported."""
    if not cited:  # A small model often forgets to cite, so look for the passage that it should have cited.
        closest = (_closest(sentence, hit) for hit in hits if hit.text)
        best = max(closest, key=lambda quote: overlap(sentence, quote), default=None)
        return [best] if best and _supports([best], sentence) else []
    quotes = []
    for number, words in dict.fromkeys(cited):
        if not 1 <= number <= len(hits):
            notes.append(f"The model cited passage {number}, which it was not given.")
        elif not words.strip():
            quotes.append(_closest(sentence, hits[number - 1]))
        elif quote := _found(words, hits[number - 1]):
            quotes.append(quote if _supports([quote], sentence) else _closest(sentence, quote.hit))
        else:
            notes.append(f"The model quoted “{words}”, which is not in the passage that it cited.")
    quotes = [quote for quote in quotes if overlap(sentence, quote) >= 0.25]
    return quotes if quotes and _supports(quotes, sentence) else []


def _found(words: str, hit: Hit) -> Quote | None:
    """Find quoted words in a passage, ignoring case, spacing and punctuation, which models do not copy faithfully."""
    tokens = re.findall(r"\w+", words)
    found = tokens and re.search(r"\W*".join(map(re.escape, tokens)), hit.text or "", re.IGNORECASE)
    return Quote(hit, *found.span()) if found else None


def _closest(sentence: str, hit: Hit) -> Quote:
    """Find the one or two sentences of the passage that share the most terms with `sentence`."""
    singles = pieces(hit)
    pairs = [Quote(hit, a.start, b.end) for a, b in pairwise(singles)]
    return max(singles + pairs, key=lambda quote: overlap(sentence, quote) - 0.15 * (quote in pairs))


def _supports(quotes: list[Quote], sentence: str) -> bool:
    language, said = quotes[0].hit.language, " ".join(quote.text for quote in quotes)
    around = " ".join(f"{quote.hit.context} {quote.hit.text}" for quote in quotes)
    sentence = re.sub(r"^\W*(?:\d+[.)]\s|yes\b|no,|according to the \w+)", "", sentence, flags=re.IGNORECASE)
    wanted = set(key_terms(sentence, language))
    if not wanted or len(wanted.intersection(terms(around, language))) < SHARED * len(wanted):
        return False
    if not _numbers(sentence) <= _numbers(f"{said} {' '.join(quote.hit.context for quote in quotes)}"):
        return False
    if _NEGATION.search(plain(sentence)):
        return bool(_NEGATION.search(plain(said)))
    return not _denied(wanted, plain(said), language)


def _denied(wanted: set[str], said: str, language: str) -> bool:
    """Whether the source has a "not" just before something that the sentence affirms."""
    after = (said[found.end() :].split(None, 3)[:3] for found in _NEGATION.finditer(said))
    return any(wanted.intersection(key_terms(" ".join(words), language)[:1]) for words in after)


def _numbers(text: str) -> set[str]:
    spelled = {
        str(number)
        for number, word in enumerate(_NUMBER_WORDS.split())
        if number > 1 and re.search(rf"\b{word}\b", text, re.IGNORECASE)
    }
    return spelled | set(_NUMBER.findall(re.sub(r"(?<=\d),(?=\d{3})", "", plain(text))))
