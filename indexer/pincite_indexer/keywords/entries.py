"""Makes a document's entries for the keyword index: one for each chunk, and one for each page."""

from collections.abc import Iterator, Sequence
from itertools import batched, groupby
from operator import attrgetter

from pincite_indexer.keywords import Entry, Field, Level
from pincite_indexer.keywords.abbreviations import Abbreviations
from pincite_indexer.keywords.subject import subject_terms
from pincite_indexer.sentences import BETWEEN_CELLS
from pincite_indexer.terms import (
    COMPOUNDING,
    UNSPACED,
    analyzer,
    compound_parts,
    content_terms,
    identifiers,
    name_of,
    prepared,
    terms,
    word_pairs,
)
from pincite_indexer.types import Document, Passage, with_context

PAGE_CHUNKS = 8  # A format with no pages is divided into stretches of this many chunks, and so is a very full page.


def entries(document: Document, passages: Sequence[Passage]) -> Iterator[tuple[Level, Entry]]:
    texts = [passage for passage in passages if passage.text]
    # The file's name is indexed here and never embedded, so renaming a file needs no new vectors.
    name = terms(name_of(document.path, document.label), document.language)
    subject = subject_terms(document, texts)
    abbreviations = Abbreviations((each.text or "" for each in texts), document.language)
    for page in pages_of(texts):
        whole: dict[Field, list[str]] = {"text": [], "pair": []}
        for passage in page:
            fields = _fields(passage, abbreviations)
            for field, found in whole.items():
                found.extend(fields[field])
            yield "chunks", Entry(range(passage.chunk_id, passage.chunk_id + 1), fields | {"name": name})
        yield "pages", Entry(range(page[0].chunk_id, page[-1].chunk_id + 1), whole | {"name": name, "subject": subject})
        subject = []


def pages_of(passages: Sequence[Passage]) -> Iterator[list[Passage]]:
    for _, on_page in groupby(passages, attrgetter("page")):
        yield from map(list, batched(on_page, PAGE_CHUNKS))


def _fields(passage: Passage, abbreviations: Abbreviations) -> dict[Field, list[str]]:
    text, language = with_context(passage.context, passage.text or ""), passage.language
    ready = prepared(text, language)
    words, content = analyzer(language).analyze(ready), analyzer(language, without_stop_words=True).analyze(ready)
    pairs = word_pairs(content) if language != UNSPACED else []  # Those scripts are matched by pairs already.
    other_forms = abbreviations.other_forms(text, pairs)
    return {
        "text": words + [word for form in other_forms for word in form],
        "pair": pairs + [pair for form in other_forms for pair in word_pairs(form)],
        "heading": content_terms(_headings(passage), language),
        "code": identifiers(text),
        "part": [part for word in content for part in compound_parts(word)] if language in COMPOUNDING else [],
    }


def _headings(passage: Passage) -> str:
    found = [*passage.headings[-2:], passage.caption or ""]
    if passage.kind == "table":  # A line with no cells is the table's caption, or the title of a section of it.
        found += (line.partition(BETWEEN_CELLS)[0] for line in (passage.text or "").split("\n"))
    return "\n".join(found)
