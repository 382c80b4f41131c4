"""What a question asks for, and what its evidence must agree with."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from pincite_indexer.keywords.subject import WORD
from pincite_indexer.terms import content_terms, identifiers, terms
from pincite_retriever.answer.figures import YEAR, years_in
from pincite_retriever.query.names import Name

# An amount is asked for by "how much", a value by "what is", and an explanation by "why" or "what does X include".
Kind = Literal["amount", "value", "explanation", "steps", "yes or no"]

MONTHS = "january february march april may june july august september october november december"
# These words frame a question. Evidence that lacks them may answer it all the same.
_LIGHT = f"""amount value figure number total net company group firm fiscal financial year period ended end date level
    hold held show list give get make made generate incur represent stand come tell find know please
    hi hello thanks mr mrs ms miss dr prof according document table page usd dollar million billion thousand during
    overall regarding approximately exactly respective FY {MONTHS}"""
_KINDS: dict[Kind, str] = {
    "steps": r"\bhow (do|can|should|would) (i|we|you|one)\b|^how to\b|\b(what|which) (are the )?steps\b",
    "amount": r"\bhow (much|many)\b|\bwhat (is|was|are|were)? ?(the )?(amount|number|percent\w*|proportion)\b"
    r"|\bwhat (did|does|do) .* (spend|earn|cost|pay)\b",
    "yes or no": r"^(is|are|was|were|do|does|did|can|could|has|have|had|will|would|should|may|must)\b(?!.* or )",
    "explanation": r"""\b(why|reasons?|caused?|drove|driven|led to|purpose|consists?|comprised?|defined?|mean|refers?)\b
        |\bhow\ (is|are|was|were|does|do|did)\b(?!.*\b(change|compare|grow)\b)
        |\bwhat\ (does|do|did)\b.*\b(include|represent|relate|show)\b""",
}
ANY_MONTH = MONTHS.replace(" ", "|")
_OPENING = re.compile(r"(?:^|[.?!:] )\W*(\w+)")
_CAPITALISED = re.compile(r"\b(?:[^\W\d_]|\d+[A-Z])[^\W_]*")


@dataclass(frozen=True)
class Question:
    text: str
    kind: Kind
    topic: dict[str, str]  # This maps each term of the thing that is asked about to its word in the question.
    light: frozenset[str]
    years: list[int]
    codes: list[str]  # A code is a date or an identifier with digits. Evidence must have it letter for letter.
    proper_nouns: dict[str, str]  # These are those terms of the topic that are written with a capital.
    names: list[Name]  # These name documents of the store, and are not part of the topic.


def parse(text: str, names: list[Name]) -> Question:
    codes = [code for code in identifiers(text) if re.search(r"\d[-/:]|[-/:]\d", code) and not _is_range(code)]
    rest = text
    for name in names:
        rest = rest.replace(name.text, " ")
    rest = re.sub("|".join([*map(re.escape, codes), rf"(?:FY)?(?:{YEAR.pattern})"]), " ", rest, flags=re.IGNORECASE)
    rest = re.sub(
        rf"(?i)(?<![\w-])\d\d?(?:st|nd|rd|th)? (?={ANY_MONTH})|({ANY_MONTH}) \d\d?(?:st|nd|rd|th)?\b", r"\1 ", rest
    )
    openings = {found.start(1) for found in _OPENING.finditer(text)}
    capitalised = [
        each[0] for each in _CAPITALISED.finditer(text) if each.start() not in openings and not each[0].islower()
    ]
    # "Will" is a stop word, but not in "Will Becker".
    words = {
        term: word
        for word in WORD.findall(rest)
        for term in (terms if word in capitalised and len(word) > 3 else content_terms)(word)
    }
    topic = {term: word for term, word in words.items() if term not in light_terms()}
    nouns = {term: word for term, word in topic.items() if word in capitalised}
    kind: Kind = next(
        (
            kind
            for kind, pattern in _KINDS.items()
            if re.search(pattern, text.strip(), re.IGNORECASE | (re.VERBOSE * ("\n" in pattern)))
        ),
        "value",
    )
    return Question(text, kind, topic, frozenset(words.keys() - topic.keys()), years_in(text), codes, nouns, names)


def _is_range(code: str) -> bool:
    """A document may write "1620-21" as "1620 to 1621", so a span of years is no code."""
    return bool(years_in(code) or re.fullmatch(r"1\d{3}-\d\d(\d\d)?", code))


@lru_cache(maxsize=1)
def light_terms() -> frozenset[str]:
    return frozenset(terms(_LIGHT))
