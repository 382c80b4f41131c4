"""A question about two years or two documents is split into one question for each, and their answers are compared."""

import re
from decimal import Decimal
from itertools import combinations, product
from typing import NamedTuple

from pincite_retriever.answer.figures import YEAR, Figure, mean
from pincite_retriever.answer.question import ANY_MONTH, Question

MOST_PARTS = 6
_NAME, _YEAR = "\ue000", "\ue001"  # These hold the places of the name and the year in a question.
_OPERATIONS = {
    "percent": (
        r"(?:by )?(?:what )?percent(?:age)? (?:change|increase|decrease|growth|rise|fall)(?: in| of)?"
        r"|(?:by )?what percent(?:age)?(?= did)|growth rate(?: in| of)?|% change(?: in)?"
    ),
    "average": r"(?<!weighted.)average(?: of)?",
    "sum": r"sum(?: of)?|combined|together|altogether",
    "difference": (
        r"(?:change|difference|increase|decrease|growth)[ds]?(?: in| of| between| by)?|grow|grew|rise|fall|drop"
        r"|higher|lower|more|less"
    ),
}
_FRAME = r"\b(?:^how (?:did|does|has)|compared?(?: (?:to|with))?|respectively|respective|year.over.year|both|than)\b"
_DATE = rf"(?:(?:fiscal )?(?:years? )?(?:\d\d? )?(?:(?:{ANY_MONTH}) (?:\d\d?, )?)?(?:FY ?)?(?:{YEAR.pattern}))"
_JOINER = r"(?:,? (?:and|to|vs\.?|versus|or|&|compared (?:to|with)|than(?: in)?)|,| ?[-–]) ?(?:in |for )?"


class Part(NamedTuple):
    label: str  # The label says what sets this part apart, such as "2018" or "Boeing".
    text: str


def parts_of(question: Question) -> list[Part]:
    """The question once for each of its years and names, or nothing if it has only one of each."""
    names = list(dict.fromkeys(name.text for name in question.names))
    if any(one.documents & other.documents for one, other in combinations(question.names, 2)):
        names = []
    text = re.sub(rf"(?i)\b(?:between|from) (?={_DATE}{_JOINER}{_DATE})", "in ", question.text)
    text, spans = re.subn(rf"(?i){_DATE}(?:{_JOINER}{_DATE})+", _YEAR, text)
    years = sorted(question.years) if spans == 1 and len(question.years) > 1 else []
    text = text if years else question.text
    if len(names) > 1:
        either = f"(?:{'|'.join(map(re.escape, names))})"
        text = _first_only(re.sub(rf"(?:between )?{either}(?:['’]s)?", _NAME, text))
    elif not years:
        return []
    text = " ".join(re.sub(rf"(?i)\b(?:{'|'.join(_OPERATIONS.values())})\b|{_FRAME}", "", text).split())
    pairs = list(product(names if len(names) > 1 else [""], map(str, years) if years else [""]))
    parts = [Part(f"{name} {year}".strip(), text.replace(_NAME, name).replace(_YEAR, year)) for name, year in pairs]
    return parts if len(parts) <= MOST_PARTS else []


def _first_only(text: str) -> str:
    """Keep the place of the first name, and take out the others with the words that join them."""
    before, name, after = text.partition(_NAME)
    return before + name + re.sub(f"(?:{_JOINER})?{_NAME}", "", after)


def operation_of(question: Question) -> str | None:
    return next(
        (name for name, words in _OPERATIONS.items() if re.search(rf"(?i)\b(?:{words})\b", question.text)), None
    )


def worked_out(operation: str, figures: list[Figure], *, in_time: bool) -> tuple[str, str] | None:
    """The result and its working. Over time, a change runs from the first figure to the last."""
    first, last = figures[0], figures[-1]
    if len({each.is_percent for each in figures}) > 1 or len({each.currency for each in figures} - {""}) > 1:
        return None
    # Figures on different scales are brought to that of the first.
    numbers = [
        each.number if each.scale == first.scale else each.value / Figure(Decimal(1), scale=first.scale).value
        for each in figures
    ]
    if all(number < 0 for number in numbers):  # Brackets mark an outgoing, and a larger one has grown.
        numbers = [-number for number in numbers]
    shown = [str(first._replace(number=number)) for number in numbers]
    if operation in ("sum", "average"):
        total = sum(numbers, Decimal())
        result = first._replace(number=total if operation == "sum" else mean(numbers))
        added = " + ".join(shown)
        return str(result), f"{added if operation == 'sum' else f'({added}) / {len(numbers)}'} = {result}"
    old, new = (0, -1) if in_time or abs(first.value) < abs(last.value) else (-1, 0)
    change, subtraction = numbers[new] - numbers[old], f"{shown[new]} - {shown[old]}"
    if operation == "percent":
        if numbers[old] <= 0:
            return None
        percent = f"{100 * change / numbers[old]:.1f}%"
        return percent, f"({subtraction}) / {shown[old]} = {percent}"
    difference = f"{change} percentage points" if first.is_percent else str(first._replace(number=change))
    return difference, f"{subtraction} = {difference}"
