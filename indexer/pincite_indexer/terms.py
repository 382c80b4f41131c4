"""Turns text into the terms that keyword search matches. Documents and queries both pass through here."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import combinations, pairwise
from pathlib import Path

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from pincite_indexer.numbers import with_values
from pincite_indexer.sentences import HAN_AND_KANA

# Tantivy has a stemmer and a list of stop words for each of these languages.
LANGUAGES = {
    "en": "english", "de": "german", "fr": "french", "es": "spanish", "it": "italian", "pt": "portuguese",
    "nl": "dutch", "sv": "swedish", "da": "danish", "no": "norwegian", "fi": "finnish", "hu": "hungarian",
    "ru": "russian",
}  # fmt: skip
COMPOUNDING = frozenset({"de", "nl", "sv", "da", "no", "fi", "hu"})  # These write a compound as one word.
UNSPACED, OTHER = "cjk", "other"
LONGEST_WORD = 80  # Tantivy drops a word of this many bytes or more.
SHORTEST_PART, LONGEST_COMPOUND = 4, 40
# An identifier, such as INV-0042, 3.11.4, read.csv, C++ or NOT, is also indexed whole, because tokenising and stemming
# would break it up. The pattern covers only ASCII, which makes it several times faster.
IDENTIFIER = r"[A-Za-z0-9_]+(?:(?:[-.:/'@]+[A-Za-z0-9_]+)+|[+#]+)|[A-Z]{2,}"

_UNSPACED_RUN = re.compile(rf"[{HAN_AND_KANA}\u0e00-\u0e7f\uac00-\ud7af]+")
_RAISED = re.compile(r"\b([^\W\d]{1,3})\^(\w{1,3})\b")
_GREEK = re.compile(r"[\u0386-\u0390\u03aa-\u03b0\u03ca-\u03ce\u1f00-\u1fbc]")
# This splits a file name such as AcmeReport2021Q3 into its words.
_JOINTS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=\d\d)|(?<=\d)(?=[^\W\d_][^\W_])")
_NOT_LATIN = re.compile(r"[\u0370-\u1dff]")
# Tantivy's list of English stop words is very short, and lacks the words that questions are made of.
_QUESTION_WORDS = """what which who whom whose when where why how do does did done has have had having been being am
    were can could should would may might must i me my we our you your he she his her its them those from about any
    some so than also very many much s t"""


@cache
def analyzer(language: str, *, without_stop_words: bool = False) -> TextAnalyzer:
    name = LANGUAGES.get(language, "english")
    steps = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(LONGEST_WORD)).filter(Filter.lowercase())
    if without_stop_words:
        extra = _QUESTION_WORDS.split() if name == "english" else []
        steps = steps.filter(Filter.stopword(name)).filter(Filter.custom_stopword(extra))
    return steps.filter(Filter.ascii_fold()).filter(Filter.stemmer(name)).build()


@cache
def identifier_analyzer() -> TextAnalyzer:
    steps = TextAnalyzerBuilder(Tokenizer.regex(IDENTIFIER))
    return steps.filter(Filter.remove_long(120)).filter(Filter.lowercase()).build()


def plain(text: str) -> str:
    """Applies Unicode normalisation (NFKC), so that each character has only one spelling."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("’", "'")


def spaced(text: str) -> str:
    """Splits scripts without spaces into characters and bigrams, so that any word in them can be matched."""

    def bigrams(run: re.Match[str]) -> str:
        return "".join(f" {first} {first}{second}" for first, second in pairwise(run[0])) + f" {run[0][-1]}  "

    if "^" in text:  # A unit such as km^2 is typed as km2, so it gives that term too.
        text = _RAISED.sub(r"\1\2 \1 \2", text)
    if text.isascii():
        return text
    # Tantivy strips accents only from Latin letters, so Greek accents are stripped here.
    text = _GREEK.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], plain(text))
    return _UNSPACED_RUN.sub(bigrams, text)


def prepared(text: str, language: str) -> str:
    """Rewrites a text so that splitting it at spaces and punctuation gives the right words."""
    return spaced(with_values(text, language))


def terms(text: str, language: str = "en") -> list[str]:
    """Returns the words of `text` in order, in lower case, without accents, and stemmed for `language`.

    `language` is a key of `LANGUAGES`, such as "de". Any other value is treated as English.
    """
    return analyzer(language).analyze(prepared(text, language))


def key_terms(text: str, language: str = "en") -> list[str]:
    """Returns `terms(text, language)` without the stop words, or with them if the text has no other words."""
    return content_terms(text, language) or terms(text, language)


def content_terms(text: str, language: str = "en") -> list[str]:
    """Returns `terms(text, language)` without the stop words."""
    return analyzer(language, without_stop_words=True).analyze(prepared(text, language))


def identifiers(text: str) -> list[str]:
    return identifier_analyzer().analyze(spaced(text))


def word_pairs(words: list[str]) -> list[str]:
    """Returns a term for each two neighbours. It has no order, so "income statement" matches "statement of income"."""
    return [f"{one}_{other}" if one < other else f"{other}_{one}" for one, other in pairwise(words)]


@lru_cache(maxsize=50_000)
def compound_parts(term: str) -> tuple[str, ...]:
    """Returns each stretch of a long word that could be a word itself. With no dictionary, most of them are not."""
    if not (2 * SHORTEST_PART <= len(term) <= LONGEST_COMPOUND and term.isalpha()):
        return ()
    cuts = [0, *range(SHORTEST_PART - 1, len(term) - SHORTEST_PART + 2), len(term)]
    return tuple(term[start:end] for start, end in combinations(cuts, 2) if SHORTEST_PART <= end - start < len(term))


def unjoined(name: str) -> str:
    """Puts spaces between the words of a name such as AcmeReport2021."""
    return _JOINTS.sub(" ", name)


def name_of(path: str, label: str, folders: int = 1) -> str:
    """Returns the words that name a document: those of its nearest folders, its file's name and its label."""
    file_name = " ".join([*Path(path).parent.parts[-folders:], Path(path).stem])
    return " ".join(dict.fromkeys(f"{file_name} {unjoined(file_name)} {label}".split()))


def language_of(texts: Iterable[str]) -> str:
    """Guesses a document's language from its script, or else from whose stop words it uses most."""
    texts = list(texts)
    sample = " ".join(text[:600] for text in texts[:: max(len(texts) // 6, 1)])
    if sum(map(len, _UNSPACED_RUN.findall(sample))) > 0.15 * len(sample):
        return UNSPACED
    words = len(analyzer("en").analyze(sample))

    def share(language: str) -> float:
        return 1 - len(analyzer(language, without_stop_words=True).analyze(sample)) / words

    if not words or share("en") > 0.3:
        return "en"
    best = max(LANGUAGES, key=share)
    if share(best) > 0.15 and share(best) > 1.3 * share("en"):
        return best
    return OTHER if len(_NOT_LATIN.findall(sample)) > 0.3 * len(sample) else "en"
