"""Checks a written answer against its passages. A model's citations are never trusted, and none of its words are lost.

A picture has no words, so a sentence that rests on one keeps its citation and is marked as not checked.
"""

import re
from dataclasses import dataclass, field

from pincite_indexer.sentences import sentences
from pincite_indexer.terms import terms
from pincite_retriever.answer.generative.support import Support
from pincite_retriever.answer.quotes import Quote
from pincite_retriever.answer.types import Sentence
from pincite_retriever.types import Hit

UNSUPPORTED = "[unsupported]"
UNCHECKED = "[from a picture, not checked]"
# This matches the citations [2], [1, 3] and [2: "words"], but not the index in x[2] or a Markdown link.
_CITATION = re.compile(
    r"""\s*(?<!\b[A-Za-z])\[(\d{1,4}(?:\s*,\s*\d{1,4})*)(?:\s*:\s*["“]?(.{0,1000}?)["”]?)?\](?!\()""", re.DOTALL
)
# A placeholder replaces each citation while the text is split into sentences, since a quote may have full stops.
_HELD = re.compile(r"\ue000(\d+)\ue001")
# Some models write 【1†L5-L9】, [1†source] or [^1] whatever they are told.
_OTHER_STYLES = re.compile(r"【\s*(\d{1,4})[^】]{0,1000}】|\[(\d{1,4})†[^\]]{0,100}\]|\[\^(\d{1,4})\]")
_NO_CLAIM = re.compile(r"^#+ |^\*\*[^*]{1,60}\*\*$|:\**$")  # This is a heading, or the lead-in to a list.


@dataclass
class Checked:
    given: list[Hit]  # These are the passages that the text was checked against.
    sentences: list[Sentence] = field(default_factory=list)
    quotes: list[Quote] = field(default_factory=list)  # Citation number n is quotes[n - 1].
    notes: list[str] = field(default_factory=list)
    text: str = ""


def check(written: str, hits: list[Hit], support: Support) -> Checked:
    claimed: list[list[tuple[int, str]]] = []

    def hold(found: re.Match[str]) -> str:
        claimed.append([(int(number), found[2] or "") for number in found[1].split(",")])
        return f"\ue000{len(claimed) - 1}\ue001"

    written = _OTHER_STYLES.sub(lambda found: f" [{found[found.lastindex or 0]}]", written)
    held = _CITATION.sub(hold, re.sub("[\ue000\ue001]", "", written))
    # A citation after a full stop belongs before it.
    held = re.sub(r"([.!?。]+)((?:\ue000\d+\ue001)+)\.?", r"\2\1", held)
    result = Checked(hits)
    pictures = {number: Quote(hit, 0, 0) for number, hit in enumerate(hits, 1) if not hit.text}
    for start, end in sentences(held):
        span = held[start:end]
        sentence = _HELD.sub("", span).strip()
        space = span[len(span.rstrip()) :]
        if not terms(sentence) or (_NO_CLAIM.search(sentence) and not _HELD.search(span)):
            result.sentences.append(Sentence(sentence, [], False, is_claim=False, space=space))
            result.text += _HELD.sub("", span)
            continue
        cited = [each for number in _HELD.findall(span) for each in claimed[int(number)]]
        seen = {number: pictures[number] for number, _ in cited if number in pictures}
        quotes = _quotes(sentence, [each for each in cited if each[0] not in seen], hits, support, result.notes)
        numbers = []
        for quote in [*quotes, *seen.values()]:
            if quote not in result.quotes:
                result.quotes.append(quote)
            numbers.append(result.quotes.index(quote) + 1)
        result.sentences.append(Sentence(sentence, numbers, bool(quotes), space=space))
        marks = "".join(f"[{number}]" for number in numbers) or UNSUPPORTED
        if seen and not quotes:
            marks += f" {UNCHECKED}"
        result.text += f"{sentence} {marks}{space}"
    return result


def _quotes(
    sentence: str, cited: list[tuple[int, str]], hits: list[Hit], support: Support, notes: list[str]
) -> list[Quote]:
    """Find the quotes that support the sentence. The list is empty if the sentence is unsupported."""
    if not cited:  # A small model often forgets to cite, so look for the passage that it should have cited.
        return next((quotes for hit in hits if hit.text and (quotes := support.quotes_for(sentence, [hit]))), [])
    valid: dict[int, Hit] = {}
    for number, words in dict.fromkeys(cited):
        if not 1 <= number <= len(hits):
            notes.append(f"The model cited passage {number}, which it was not given.")
        elif words.strip() and not _is_in(words, hits[number - 1]):
            notes.append(f"The model quoted “{words}”, which is not in the passage that it cited.")
        else:
            valid[number] = hits[number - 1]
    return support.quotes_for(sentence, list(valid.values())) if valid else []


def _is_in(words: str, hit: Hit) -> bool:
    """Case, spacing and punctuation are ignored, because models do not copy them faithfully. So is a gap marked "…"."""
    stretches = (re.findall(r"\w+", stretch) for stretch in re.split(r"…|\.\.\.", words))
    return all(re.search(r"\W*".join(map(re.escape, each)), hit.text or "", re.IGNORECASE) for each in stretches)
