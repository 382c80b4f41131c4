"""Makes a follow-up into a question that stands alone. It borrows from the one before only what it lacks."""

import re
from collections.abc import Callable, Sequence

from pincite_retriever.answer.figures import YEAR
from pincite_retriever.answer.question import Question

MOST_TURNS = 50
_CONNECTIVE = re.compile(
    r"(?i)^\W*(?:(?:ok|okay|thanks|so|and|but|also|now|then|same)\b\W*)*(?:(?:what|how) about\b\s*)?"
)
_WHOLE = re.compile(
    r"(?i)^(?:(?:by|in|for|to|of) )?(?:what|which|who|whose|when|where|why|how|is|are|was|were|do|does|did"
    r"|can|could|has|have|will|should|may|must|tell|list|give|show)\b"
)
_PRONOUN = re.compile(
    r"(?i)\b(?:(its|their|his|her)|it|they|them|he|she|him|(?:that|this|those|these|there)(?= ?[?.]|$| (?:is"
    r"|was|are|were|in|for|cost|take|mean)\b))\b"
)
_PREPOSITION = r"(?:for|in|on|at|to|with|without|from|by|during|after|before|if|per)"


def standalone(turns: Sequence[str], parse: Callable[[str], Question]) -> Question:
    """`turns` are the questions so far, the newest last."""
    first, *later = turns[-MOST_TURNS:]
    question = parse(first)
    for text in later:
        question = parse(_completed(text, question, parse))
    return question


def _completed(text: str, before: Question, parse: Callable[[str], Question]) -> str:
    rest = _CONNECTIVE.sub("", text).strip() or text
    # A fragment's first word may be a name, and a capital shows that only inside a sentence.
    now = parse(rest if _WHOLE.match(rest) else f"and {rest}")
    pronoun = _PRONOUN.search(rest)
    if _WHOLE.match(rest) and (now.topic or not rest.endswith("?") or len(rest.split()) > 6):
        if pronoun and not (now.names or now.proper_nouns):
            subject = (
                _subject(before) if pronoun[1] or pronoun[0].lower() != "it" or _asks_of_subject(before, now) else ""
            )
            words = subject or _thing(before)
            rest = rest[: pronoun.start()] + words + "'s" * bool(pronoun[1]) + rest[pronoun.end() :]
            return _with_years(rest, before) if subject and not now.years else rest
        # A whole question takes the company and the year of a conversation about a report, if it names none itself.
        if before.names and not (now.names or now.proper_nouns):
            rest = f"{rest.rstrip('?')} for {_subject(before)}?"
            return rest if now.years else _with_years(rest, before)
        return rest
    if rest == text.strip() and len(now.topic) > 1 and (now.names or now.years or not rest.endswith("?")):
        return rest  # It is a query of keywords, and has no sign of leaning on anything.
    return _substituted(rest.rstrip("?. "), now, before)


def _substituted(fragment: str, now: Question, before: Question) -> str:
    """Put the fragment's name, year or topic in the place of the earlier question's."""
    text, subject = before.text, _subject(now)
    topic = [word for term, word in now.topic.items() if term not in now.proper_nouns]
    if topic and (phrase := re.match(rf"(?i){_PREPOSITION}\b", fragment)):
        text = re.sub(
            rf"(?i) {phrase[0]} (?!{YEAR.pattern})(?:(?! {_PREPOSITION} ).)*?(?=\W*$| {_PREPOSITION} )", "", text
        )
        return f"{text.rstrip('? ')} {fragment}?"
    if topic or (now.light and not (subject or now.years) and not _WHOLE.match(fragment)):
        if re.search(r"(?i)\b(?:what|which) (?:is|was|are|were)\b", text) or _subject(before):
            text = f"What is {fragment}" + ("" if subject or not _subject(before) else f" for {_subject(before)}") + "?"
            return text if now.years else _with_years(text, before)
        return f"{text.rstrip('? ')}: {fragment}?"
    if _WHOLE.match(fragment) and not (subject or now.years):  # It is a bare "Why?" or "How much?".
        return f"{fragment}: {text}"
    if subject:
        old = _subject(before)
        text = text.replace(old, subject) if old and old in text else f"{text.rstrip('? ')} for {subject}?"
    if now.years:
        years = " and ".join(map(str, now.years))
        text, count = re.subn(
            rf"(?:FY)?(?:{YEAR.pattern})(?:\W+(?:and |to )?(?:{YEAR.pattern}))*", years, text, count=1
        )
        text = text if count else f"{text.rstrip('? ')} in {years}?"
    return text


def _subject(question: Question) -> str:
    return " and ".join(name.text for name in question.names) or " ".join(question.proper_nouns.values())


def _thing(question: Question) -> str:
    """What a question is about: "a tool loan" in "How long does a tool loan last?"."""
    found = re.search(
        r"(?i)\b(?:do|does|did) (?!(?:i|we|you) )(.+) \w+\W*$|\b(?:is|are|was|were) (.+?)\W*$", question.text
    )
    return found[1] or found[2] if found else f"the {' '.join(question.topic.values())}"


def _asks_of_subject(before: Question, now: Question) -> bool:
    """In "How many stores does it have?", "it" is the company. In "Why did it fall?", it is the earlier topic."""
    return bool(before.names) and now.kind != "explanation"


def _with_years(text: str, before: Question) -> str:
    return f"{text.rstrip('? ')} in {' and '.join(map(str, before.years))}?" if before.years else text
