"""Recognises the label that a numbered caption starts with, such as "Table 3" or "Fig. A-2"."""

import re
from typing import Literal, cast

# An exhibit or a schedule may be one table, or a whole part of a contract, so its label may also be a heading.
CaptionKind = Literal["table", "figure", "exhibit"]

_LABEL = re.compile(
    r"(?i)(?:(?P<table>table|tabelle|tableau|tabla)"
    r"|(?P<figure>figure|figura|fig|abbildung|chart)"
    r"|(?P<exhibit>exhibit|schedule))"
    r"[\s.:#–-]*(?:[A-Z]|(?-i:[A-Z]{2,3}))?[-.]?\d"
)


def caption_kind(text: str, start: int = 0) -> CaptionKind | None:
    """Says what the label at `start` names, or returns None if there is no label."""
    found = _LABEL.match(text, start)
    return cast(CaptionKind, found.lastgroup) if found else None
