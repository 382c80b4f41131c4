"""Rewords a message for a page. The same messages serve the command line, where they name options and use backticks."""

import re

from markupsafe import Markup

from pincite_gateway.errors import InvalidField

_CLAUSES = re.compile(r"(?<=[.?]) (?=[A-Z`])|(?=; )")
_OPTION = re.compile(r"(?<![\w/-])--[a-z]")


def for_a_page(message: object) -> Markup:
    """A clause that names a command-line option is left out, and what stood in backticks is set as code."""
    if isinstance(message, InvalidField):
        field = (message.param or "").partition(".")[0]
        message = f"The value given for “{field}” is missing or cannot be used. Correct it, or start again."
    kept = [clause for clause in _CLAUSES.split(str(message)) if not _OPTION.search(clause)]
    pieces = " ".join(kept).replace(" ; ", "; ").split("`")
    return Markup().join(Markup("<code>{}</code>").format(each) if at % 2 else each for at, each in enumerate(pieces))
