"""Turns text into the terms that keyword search matches. Documents and queries both pass through here."""

import re
import unicodedata

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

ANALYZER = (
    TextAnalyzerBuilder(Tokenizer.simple())
    .filter(Filter.remove_long(80))
    .filter(Filter.lowercase())
    .filter(Filter.ascii_fold())
    .filter(Filter.stemmer("english"))
    .build()
)
_UNSPACED = re.compile(r"[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]{2,}")


def normalize(text: str) -> str:
    """One spelling for each character. Scripts without spaces become overlapping pairs of characters."""
    if text.isascii():
        return text
    return _UNSPACED.sub(
        lambda run: f" {' '.join(map(str.__add__, run[0], run[0][1:]))} ", unicodedata.normalize("NFKC", text)
    )


def terms(text: str) -> list[str]:
    return ANALYZER.analyze(normalize(text))
