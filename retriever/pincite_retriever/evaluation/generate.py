"""Draws a test set from a store's own documents, for someone who has no labels.

Each question is some of the words of one sentence: what a person half remembers. That favours keyword
search, so such a set can catch a regression, and cannot say which model is better.
"""

import random
from collections.abc import Iterator
from itertools import islice

from pincite_indexer.backends import IndexReader
from pincite_indexer.sentences import sentences
from pincite_indexer.terms import UNSPACED

WORDS = 7


def draw(reader: IndexReader, count: int) -> list[dict[str, object]]:
    return list(islice(_questions(reader, count, random.Random(0)), count))


def _questions(reader: IndexReader, count: int, generator: random.Random) -> Iterator[dict[str, object]]:
    chunk_ids = reader.summary().chunks.sample(100 * count)
    generator.shuffle(chunk_ids)
    for passage in (each for chunk_id in chunk_ids for each in reader.passages([chunk_id])):
        text, unspaced = passage.text or "", passage.language == UNSPACED
        choices = []
        for start, end in sentences(text):
            sentence = text[start:end]
            words = [sentence[at : at + 2] for at in range(0, len(sentence), 2)] if unspaced else sentence.split()
            if len(words := [word for word in words if word.isalpha() and len(word) > 2 - unspaced]) > WORDS:
                choices.append(words)
        if choices:
            words = generator.choice(choices)
            kept = [words[at] for at in sorted(generator.sample(range(len(words)), WORDS))]
            pages = {"pages": [passage.page]} if passage.page else {}
            yield {"question": " ".join(kept), "file": passage.path, **pages, "generated": True}
