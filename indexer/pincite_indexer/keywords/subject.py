"""What a document is about: the words of its folders, its name, its title and its cover, and its year."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from pincite_indexer.terms import name_of, plain, terms, unjoined
from pincite_indexer.types import Document, Passage

FOLDERS = 2  # This covers a layout such as acme/2023/report.pdf.
LONGEST_NAME = 3  # A name has at most this many words.
COVER_CHUNKS, COVER_WORDS = 6, 200
TITLE_WORDS = 8  # A document's first few words count as its title, even if they are not set as a heading.
LEAST_CHUNKS = 8  # A shorter document needs no steering: its title is close to each of its passages.
YEAR = re.compile(r"(?<![\d,.])(?:19[5-9]|20\d)\d(?!\d|[,.]\d{3}\b)")
WORD = re.compile(r"[^\W_]+")


def subject_terms(document: Document, passages: Sequence[Passage]) -> list[str]:
    has_cover = passages and document.texts >= LEAST_CHUNKS and passages[0].page
    cover = WORD.findall(_cover(passages))[:COVER_WORDS] if has_cover else []
    on_cover = (
        name for name, start, end in names_in(cover) if not (cover[start].islower() or cover[end - 1].islower())
    )
    return list(dict.fromkeys([*title_terms(document, passages), *terms(" ".join(on_cover))]))


def title_terms(document: Document, passages: Sequence[Passage]) -> list[str]:
    """The terms of a document's path, running heads and first headings. They are always stemmed as English."""
    titles = [name_of(document.path, "", FOLDERS)]
    if passages and document.texts >= LEAST_CHUNKS:
        titles += document.label, " ".join(_cover(passages).split()[:TITLE_WORDS])
        titles += dict.fromkeys(heading for each in _first_page(passages) for heading in each.headings[:2])
    return terms(" ".join(name for title in titles for name, _, _ in names_in(WORD.findall(plain(title)))))


def names_in(words: list[str]) -> Iterator[tuple[str, int, int]]:
    """Yields each short run of words, joined up so that "Best Buy" matches BESTBUY.pdf, with its start and end."""
    for start in range(len(words)):
        for end in range(start + 1, min(start + LONGEST_NAME, len(words)) + 1):
            yield "".join(words[start:end]), start, end


def year_of(document: Document, passages: Sequence[Passage]) -> int | None:
    """The year in a document's path or, failing that, the one that its title and first page give most often."""
    if in_path := YEAR.findall(unjoined(name_of(document.path, "", FOLDERS))):
        return int(in_path[-1])
    title = " ".join([document.label, *(passages[0].headings[:1] if passages else ())])
    years = YEAR.findall(title) or (YEAR.findall(_cover(passages)) if passages and passages[0].page else [])
    return int(Counter(sorted(years)).most_common(1)[0][0]) if years else None


def _cover(passages: Sequence[Passage]) -> str:
    return plain(" ".join(each.text or "" for each in _first_page(passages)))


def _first_page(passages: Sequence[Passage]) -> list[Passage]:
    """A format with no pages has only its first passage as its cover."""
    return [each for each in passages[: COVER_CHUNKS if passages[0].page else 1] if each.page == passages[0].page]
