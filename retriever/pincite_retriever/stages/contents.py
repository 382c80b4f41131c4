"""A contents page or an index has the words of every topic and says nothing, so it ranks below what it points to."""

import math
import re
from itertools import islice

from pincite_retriever.context import Context
from pincite_retriever.types import Candidate, in_order

DEPTH = 10
BELOW = 5  # Such a passage goes below this many others.
LEAST_ENTRIES = 4
_ASKS_FOR_IT = re.compile(r"(?i)\b(contents|index|inhalt\w*)\b")
_TITLE = re.compile(r"(?i)\b(contents|index|inhalt\w*|sommaire|[ií]ndice|list of (figures|tables)|pages?)\b|目[录次]")
# An entry is a title and then its page number, perhaps after a row of dots.
_ENTRY = re.compile(r"(?m)[^\W\d][.)?’”]?(?:,? |( ?[.·…]){3,} ?)(\d{1,4})(?:[,–-] ?\d{1,4})* *$")


def demote_contents(context: Context, candidates: list[Candidate]) -> list[Candidate]:
    passages = context.passages(each.chunk_id for each in candidates[:DEPTH])
    found = {each.chunk_id for each in passages if each.kind == "text" and _is_contents(each.text or "", each.context)}
    if not found or _ASKS_FOR_IT.search(context.query):
        return candidates
    bar = min(islice((each.score for each in candidates if each.chunk_id not in found), BELOW), default=math.inf)
    demoted = {each.chunk_id: min(each.score, bar - 1e-6) for each in candidates if each.chunk_id in found}
    context.trace.record("contents", demoted)
    return in_order(each._replace(score=demoted.get(each.chunk_id, each.score)) for each in candidates)


def _is_contents(text: str, headings: str) -> bool:
    """Most of its lines end in a number. Dots lead to those, or they never fall, or its title says what it is."""
    lines = list(filter(None, text.split("\n")))
    if (count := sum(line[-1].isdigit() for line in lines)) < LEAST_ENTRIES or 2 * count < len(lines):
        return False
    entries = _ENTRY.findall(text)
    if len(entries) < max(LEAST_ENTRIES, len(lines) / 2):
        return False
    pages, has_dots = [int(page) for _, page in entries], 2 * sum(bool(dots) for dots, _ in entries) > len(entries)
    return has_dots or bool(_TITLE.search(f"{headings}\n{text[:200]}")) or (pages == sorted(pages) and pages[-1] < 1900)
