"""Reads the YAML between two lines of dashes at the top of a Markdown file, which is the file's own metadata."""

import re

import orjson

from pincite_indexer.metadata import Metadata, is_value

FRONT_MATTER = re.compile(r"---[ \t]*\n(.*?\n)(?:---|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
MAX_CHARACTERS = 20_000  # Every hit carries its document's metadata, so there must not be much of it.
_KEY = re.compile(r"^[\w\"'-]+:(?:\s|$)", re.MULTILINE)


def front_matter(text: str) -> tuple[Metadata, str]:
    """The keys that have a value or a list of values, and a warning if the front matter could not be used."""
    found = FRONT_MATTER.match(text)
    if not (found and _KEY.search(source := found[1])):  # Two rules with prose between them are no front matter.
        return {}, ""
    if len(source) > MAX_CHARACTERS:
        return {}, f"its front matter is over {MAX_CHARACTERS:,} characters, so it gives no metadata; shorten it"
    import yaml

    try:
        # Aliases of aliases let a few lines of YAML stand for gigabytes (the "billion laughs").
        if any(isinstance(token, yaml.AliasToken) for token in yaml.scan(source)):
            return {}, "its front matter has a YAML alias, so it gives no metadata; write the value out"
        fields = yaml.safe_load(source).items()
        return orjson.loads(orjson.dumps({str(key): value for key, value in fields if is_value(value)})), ""
    except Exception:  # PyYAML raises many kinds of error besides its own, such as ValueError for the 30th of February.
        return {}, "its front matter is not valid YAML, so it gives no metadata; put odd values in quotes"
