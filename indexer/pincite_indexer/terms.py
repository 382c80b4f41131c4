"""Turns text into the terms that keyword search matches. Documents and queries both pass through here."""

import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from pincite_indexer.sentences import HAN_AND_KANA

# The languages that have a stemmer and a list of stop words.
LANGUAGES = {
    "en": "english", "de": "german", "fr": "french", "es": "spanish", "it": "italian", "pt": "portuguese",
    "nl": "dutch", "sv": "swedish", "da": "danish", "no": "norwegian", "fi": "finnish", "hu": "hungarian",
    "ru": "russian",
}  # fmt: skip
UNSPACED, OTHER = "cjk", "other"
LONGEST_WORD = 80  # bytes
# What the stemmed terms would break up or blur: INV-0042, 3.11.4, read.csv, don't, C++, NOT.
# In ASCII only, which makes matching it several times faster.
IDENTIFIER = r"[A-Za-z0-9_]+(?:(?:[-.:/'@]+[A-Za-z0-9_]+)+|[+#]+)|[A-Z]{2,}"

_UNSPACED_RUN = re.compile(rf"[{HAN_AND_KANA}\u0e00-\u0e7f\uac00-\ud7af]+")  # with Thai and Korean
_GREEK = re.compile(r"[\u0386-\u0390\u03aa-\u03b0\u03ca-\u03ce\u1f00-\u1fbc]")
_JOINTS = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d_])(?=\d)|(?<=\d)(?=[^\W\d_]{2})")  # in AcmeReport2021
_NOT_LATIN = re.compile(r"[\u0370-\u1dff]")
# Tantivy's English list is very short, and lacks the words that questions are made of.
_ASKING = """what which who whom whose when where why how do does did done has have had having been being am were
    can could should would may might must i me my we our you your he she his her its them those from about any
    some so than also very many much s t"""


@cache
def analyzer(language: str, *, without_stop_words: bool = False) -> TextAnalyzer:
    name = LANGUAGES.get(language, "english")
    steps = TextAnalyzerBuilder(Tokenizer.simple()).filter(Filter.remove_long(LONGEST_WORD)).filter(Filter.lowercase())
    if without_stop_words:
        steps = steps.filter(Filter.stopword(name)).filter(
            Filter.custom_stopword(_ASKING.split() if name == "english" else [])
        )
    return steps.filter(Filter.ascii_fold()).filter(Filter.stemmer(name)).build()


@cache
def identifier_analyzer() -> TextAnalyzer:
    return (
        TextAnalyzerBuilder(Tokenizer.regex(IDENTIFIER))
        .filter(Filter.remove_long(120))
        .filter(Filter.lowercase())
        .build()
    )


def plain(text: str) -> str:
    """One spelling for each character."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("’", "'")


def spaced(text: str) -> str:
    """Scripts without spaces become their characters and each overlapping pair, so any word in them is found."""

    def pieces(run: re.Match[str]) -> str:
        return (
            "".join(f" {run[0][at]} {run[0][at : at + 2] if at + 1 < len(run[0]) else ''}" for at in range(len(run[0])))
            + " "
        )

    if text.isascii():
        return text
    # Tantivy folds only Latin.
    text = _GREEK.sub(lambda letter: unicodedata.normalize("NFD", letter[0])[0], plain(text))
    return _UNSPACED_RUN.sub(pieces, text)


def terms(text: str, language: str = "en") -> list[str]:
    return analyzer(language).analyze(spaced(text))


def key_terms(text: str, language: str = "en") -> list[str]:
    """Without the stop words, unless those are all that there is."""
    return analyzer(language, without_stop_words=True).analyze(spaced(text)) or terms(text, language)


def identifiers(text: str) -> list[str]:
    return identifier_analyzer().analyze(spaced(text))


def query_terms(query: str, languages: list[str]) -> tuple[list[str], list[str]]:
    """Its words and its identifiers. It is too short to show its language, so it is stemmed as each of these."""
    words = dict.fromkeys(word for language in languages for word in key_terms(query, language))
    codes = dict.fromkeys(code for code in identifiers(query) if not code.replace("-", "").isalpha())
    return list(words), list(codes)


def name_of(path: str, label: str) -> str:
    """The words that a document goes by: its file's name and folder, and its label."""
    file_name = f"{Path(path).parent.name} {Path(path).stem}"
    return " ".join(dict.fromkeys(f"{file_name} {_JOINTS.sub(' ', file_name)} {label}".split()))


def language_of(texts: Iterable[str]) -> str:
    """By its script, or else by whose stop words it is fullest of."""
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
