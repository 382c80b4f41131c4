"""Checks and reads the texts that a caller adds, which have no file."""

import hashlib
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from pincite_gateway.arguments import check_type
from pincite_gateway.errors import InvalidRequest
from pincite_gateway.ruler import Ruler
from pincite_indexer.chunker import chunk
from pincite_indexer.metadata import GivenMetadata, check_metadata, merged
from pincite_indexer.terms import language_of
from pincite_indexer.types import Reading, Source, is_absolute_anywhere

MAX_NAME_CHARACTERS = 1000


class AddedText(NamedTuple):
    name: str
    text: str
    metadata: GivenMetadata


def checked_texts(given: Iterable[Mapping[str, Any]]) -> list[AddedText]:
    check_type("documents", None if isinstance(given, str | Mapping) else given, Iterable, "a list of dicts")
    texts = []
    for at, each in enumerate(given):
        try:
            if not (isinstance(each, Mapping) and {"name", "text"} <= each.keys() <= set(AddedText._fields)):
                raise InvalidRequest("It must be a dict of `name`, `text` and perhaps `metadata`.", param="documents")
            texts.append(checked_text(each["name"], each["text"], each.get("metadata")))
        except InvalidRequest as error:
            raise InvalidRequest(f"Nothing was added, because of document {at}. {error}", param=error.param) from None
    for name, count in Counter(each.name for each in texts).most_common(1):
        if count > 1:
            raise InvalidRequest(f"{count} documents are named {name!r}. Give each a name of its own.", param="name")
    return texts


def checked_text(name: str, text: str, metadata: GivenMetadata | None) -> AddedText:
    from pincite_indexer.sources.encoding import MAX_TEXT_BYTES

    check_type("name", name, str, "a text")
    check_type("text", text, str, "a text")
    check_metadata(metadata := {} if metadata is None else metadata)
    if is_absolute_anywhere(name) or not (0 < len(name) <= MAX_NAME_CHARACTERS and name.isprintable()):
        message = f"A name must have 1 to {MAX_NAME_CHARACTERS} printable characters, and not be an absolute path."
        raise InvalidRequest(message, param="name")
    try:
        size = len(text.encode()) + len((merged(metadata) or "").encode())
    except UnicodeEncodeError:
        raise InvalidRequest("The text is not valid Unicode. Decode it again from its source.", param="text") from None
    if size > MAX_TEXT_BYTES:
        raise InvalidRequest(f"The document is over the limit of {MAX_TEXT_BYTES >> 20} MiB. Split it.", param="text")
    return AddedText(name, text, metadata)


def reading_of(added: AddedText, ruler: Ruler) -> Reading:
    """The text is read as Markdown."""
    from pincite_indexer.readers.front_matter import front_matter
    from pincite_indexer.readers.text import markdown_part

    markdown, data = added.text.replace("\r\n", "\n"), added.text.encode()
    chunks, (own_metadata, warning) = list(chunk([markdown_part(markdown)], ruler)), front_matter(markdown)
    source, digest = Source(added.name, len(data), time.time_ns()), hashlib.sha256(data).hexdigest()
    language = language_of(each.text or "" for each in chunks)
    return Reading(source, digest, chunks, language=language, front_matter=own_metadata, warning=warning or None)
