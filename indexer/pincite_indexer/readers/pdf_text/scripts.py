"""Keeps superscripts and subscripts apart from the text before them, so that 10⁶ reads as 10^6 and not as 106."""

import re
from collections.abc import Iterator
from itertools import groupby

from pincite_indexer.readers.notation import ORDINAL
from pincite_indexer.readers.pdf_text.lines import Run, TextLine

SCRIPT_SIZE = 0.9  # A superscript or a subscript is smaller than this fraction of its line's font size.
_MARK = re.compile(r"[-−]?\d{1,3}|\(\w{1,2}\)|[a-z]")
_TAKES_MARK = re.compile(r"(?:[\d.,;”]|[a-z]{4})$")


def mark_scripts(line: TextLine, *, turned: bool) -> None:
    """Writes "^" before each power or footnote mark, and "_" between a number and its index. CO₂ stays CO2."""
    if not (runs := line.runs()):
        return
    if marks := dict(_marks(runs, turned=turned)):
        if "".join([word[4] for word in line.words]) != "".join("".join([run.text for run in runs]).split()):
            return
        end = 0
        for index, word in enumerate(line.words):
            start, end = end, end + len(word[4])
            if not marks.keys().isdisjoint(range(start, end)):
                text = "".join(marks.get(offset, "") + letter for offset, letter in enumerate(word[4], start))
                line.words[index] = (*word[:4], text.lstrip())
    # A script makes its word's box taller, which would pass for a larger font.
    size = max(run.size for run in runs)
    plain = next((word for word in line.words if abs(word[3] - word[1] - size) < 0.01 * size), None)
    for index, word in enumerate(line.words):
        if 1.01 * size < word[3] - word[1] < 1.7 * size and (plain or "^" in word[4]):
            top, bottom = (plain[1], plain[3]) if plain else (word[3] - size, word[3])
            line.words[index] = (word[0], top, word[2], bottom, word[4])


def _marks(runs: list[Run], *, turned: bool) -> Iterator[tuple[int, str]]:
    """Yields what to insert, and before which character of the line. Spaces are not counted."""
    limit = SCRIPT_SIZE * max((run.size for run in runs if run.text.strip()), default=0)
    groups = [
        (*style, "".join(run.text for run in same))
        for style, same in groupby(runs, lambda run: (run.size < limit, "<sup>" in run.tags))
    ]
    # MuPDF calls a run raised if it is above the first letter of a level line. That says nothing if the page is turned
    # or the first letter is raised itself. A small number after a number or a whole word is then taken to be raised.
    opens_with_mark = groups[0][0] and bool(_MARK.fullmatch(groups[0][2].strip()))
    end = 0
    for index, (small, raised, text) in enumerate(groups):
        script = "".join(text.split())
        start, end = end, end + len(script)
        if not small or not any(map(str.isalnum, script)):
            continue
        before = groups[index - 1][2][-1:] if index and not text[0].isspace() else ""
        after = groups[index + 1][2][:1] if index + 1 < len(groups) and not text[-1].isspace() else ""
        if not raised and (turned or opens_with_mark) and _MARK.fullmatch(script):
            raised = not index or bool(_TAKES_MARK.search(groups[index - 1][2]))
        if not raised:
            if before.isdigit() and script[0].isdigit():
                yield start, "_"
        elif after in ("/", "\u2044") and script.isdigit() and not before.isalpha():
            yield start, " "  # This is the numerator of a fraction, as in 1 3/4.
        elif not index or not _is_spelling(before, script, after):
            yield start, "^"
            if after.isalnum():
                yield end, " "


def _is_spelling(before: str, script: str, after: str) -> bool:
    """Tells whether raised letters are just a part of their word, as in "21st" and "McCoy"."""
    if before.isdigit():
        return bool(ORDINAL.fullmatch(script))
    return script.isalpha() and (not before or (before.isalpha() and after.isupper()))
