"""Puts in reading order the text that does not run from left to right: turned, right-to-left and vertical text."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise
from operator import itemgetter

from pincite_indexer.readers.layout.types import RIGHT_TO_LEFT, Strip
from pincite_indexer.readers.pdf_text.lines import TextLine
from pincite_indexer.sentences import HAN_AND_KANA
from pincite_indexer.tables import enclosing
from pincite_indexer.types import Word

CJK = re.compile(f"[{HAN_AND_KANA}]")
MIN_COLUMN = 3  # Fewer characters than this, one above the other, may be the cells of a table.
_TURNED = re.compile(r"^([,.:;!?)،؛؟]*)(.*?)(\(*)$")
# Fonts have separate forms of the punctuation marks for vertical text.
_LEVEL_FORMS = str.maketrans("︐︑︒︵︶﹁﹂﹃﹄︙", "，、。（）「」『』…")


def turns_to_upright(lines: list[TextLine]) -> int:
    """Counts the clockwise quarter turns that make most of the words run from left to right."""
    votes = [0, 0, 0, 0]
    for line in lines:
        first, last = line.words[0], line.words[-1]
        right, down = last[0] - first[0], last[1] - first[1]
        if abs(down) > abs(right):
            votes[3 if down > 0 else 1] += len(line.words) - 1
        elif right >= 0:
            votes[0] += len(line.words) - 1
        elif not RIGHT_TO_LEFT.search(line.text):
            votes[2] += len(line.words) - 1
    return votes.index(max(votes))


def _union(words: list[Word]) -> Word:
    return *enclosing(word[:4] for word in words), "".join(word[4] for word in words)


def with_columns_joined(lines: list[TextLine]) -> list[TextLine]:
    """Makes one line of each column of vertical Chinese or Japanese, which a PDF draws character by character."""
    stacks: list[list[TextLine]] = []
    for line in lines:
        if stacks and _hangs_below(_union(stacks[-1][-1].words), _union(line.words)):
            stacks[-1].append(line)
        else:
            stacks.append([line])
    joined: list[TextLine] = []
    for stack in stacks:
        words = [word for line in stack for word in line.words]
        left, top, right, bottom, text = _union(words)
        shortest = 2 if joined and not joined[-1].html else MIN_COLUMN  # A paragraph's last column may be short.
        if len(text) >= shortest and bottom - top > 0.5 * shortest * (right - left) and CJK.search(text):
            # Every character is a word, all of one width, so that the column counts as a line that runs downwards.
            step = (bottom - top) / len(text)
            letters = enumerate(text.translate(_LEVEL_FORMS))
            joined.append(TextLine([(left, top + n * step, right, top + (n + 1) * step, each) for n, each in letters]))
        else:
            joined += stack
    return joined


def _hangs_below(above: Word, below: Word) -> bool:
    widths = above[2] - above[0], below[2] - below[0]
    is_narrow = all(len(word[4]) <= 2 or word[3] - word[1] > word[2] - word[0] for word in (above, below))
    has_pair = any(len(word[4]) == 2 and word[2] - word[0] > 1.5 * (word[3] - word[1]) for word in (above, below))
    is_in_line = above[0] < below[2] and below[0] < above[2]
    # A comma or a full stop is drawn in a corner of its square, which leaves a larger gap.
    gap = 0.3 if above[4][-1].isalpha() and below[4][0].isalpha() else 0.9
    return is_narrow and not has_pair and is_in_line and above[1] < below[1] < above[3] + gap * max(widths)


def with_characters_joined(lines: list[TextLine]) -> list[TextLine]:
    """Makes one word of each column that `with_columns_joined` made, once the page has been turned."""
    return [
        TextLine([_union(line.words)]) if not line.html and all(len(word[4]) == 1 for word in line.words) else line
        for line in lines
    ]


def in_logical_order(lines: list[TextLine]) -> Iterator[TextLine]:
    """Orders Hebrew and Arabic words by where they stand, since MuPDF breaks such a line at each number."""
    rows: list[list[TextLine]] = []
    for line in lines:
        if rows and Strip.of(rows[-1][0].words).level_with(Strip.of(line.words)):
            rows[-1].append(line)
        else:
            rows.append([line])
    page_leaning = _leaning([word for line in lines for word in line.words])
    for row in rows:
        words = sorted((word for line in row for word in line.words), key=itemgetter(0))
        if not any(_direction(word) < 0 for word in words):
            yield from row
            continue
        for phrase in _phrases(words):
            direction = -1 if min(page_leaning, _leaning(phrase)) < 0 else 1
            yield TextLine(list(_glued(_reordered(phrase, direction))), "".join(line.html for line in row))


def _phrases(words: list[Word]) -> Iterator[list[Word]]:
    """Splits a row of words at the wide gaps between its columns or cells."""
    gaps = [n for n, (one, other) in enumerate(pairwise(words), 1) if other[0] - one[2] > 1.2 * (one[3] - one[1])]
    return (words[start:end] for start, end in pairwise([0, *gaps, len(words)]))


def _direction(word: Word) -> int:
    """Returns -1 for a right-to-left word, 1 for a left-to-right one, and 0 for a number or a sign."""
    return 0 if not any(map(str.isalpha, word[4])) else -1 if RIGHT_TO_LEFT.search(word[4]) else 1


def _leaning(words: list[Word]) -> int:
    counts = Counter(map(_direction, words))
    return counts[1] - counts[-1]


def _reordered(words: list[Word], direction: int) -> list[Word]:
    """Undoes the Unicode bidirectional algorithm: a phrase in the other script runs against its line's direction."""
    ordered: list[Word] = []
    for is_own, group in groupby(words[::direction], lambda word: _direction(word) == direction):
        run = list(group)
        if not is_own and (foreign := [index for index, word in enumerate(run) if _direction(word)]):
            first, last = foreign[0], foreign[-1]
            while direction < 0 < first and run[first - 1][4][0].isdigit():
                first -= 1  # A number belongs to the Latin word on its left, as in "Windows 11".
            run[first : last + 1] = reversed(run[first : last + 1])
        ordered += map(_with_punctuation_turned, run) if direction < 0 and not is_own else run
    return ordered


def _with_punctuation_turned(word: Word) -> Word:
    """In a right-to-left line, the comma after a number is drawn on its left, and so is extracted before it."""
    return (*word[:4], _TURNED.sub(lambda parts: parts[3][::-1] + parts[2] + parts[1][::-1], word[4]))


def _glued(words: list[Word]) -> Iterator[Word]:
    """Joins each right-to-left word to the punctuation that touches it, which PyMuPDF splits off."""
    last = words[0]
    for word in words[1:]:
        gap = max(last[0], word[0]) - min(last[2], word[2])
        if gap < 0.1 * (word[3] - word[1]) and not (_direction(last) and _direction(word)):
            last = _union([last, word])
        else:
            yield last
            last = word
    yield last
