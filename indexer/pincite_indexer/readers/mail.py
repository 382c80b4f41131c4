"""Reads email: one message (.eml), or a mailbox of them (.mbox). The subject is the heading."""

import email.policy
import mimetypes
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from email.headerregistry import HeaderRegistry
from email.message import Message
from io import BytesIO
from itertools import chain
from typing import IO, cast

from pincite_indexer.readers.draft import Draft
from pincite_indexer.readers.figures import possible_logos
from pincite_indexer.readers.members import Member, inside, read_members, with_budget
from pincite_indexer.readers.web import html_draft
from pincite_indexer.sources.encoding import without_control_codes
from pincite_indexer.types import File, Part, Unreadable

SUBJECT_LEVEL = -1  # The subject stands above every heading of an HTML body, even its title.
_HEADERS = ("From", "To", "Cc", "Date")
# Each header is read as plain text, because the parsers of addresses and dates raise errors on malformed ones.
POLICY = email.policy.default.clone(header_factory=HeaderRegistry(use_default_map=False), refold_source="none")
_SEPARATOR = re.compile(rb"From (?:-?\s*$|\S+ +(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b.*\d:\d\d)")
_ESCAPED_FROM = re.compile(rb">+From ")
# Mail programs often name a character set and then use a superset of it.
_SUPERSETS = {"us-ascii": "utf-8", "iso-8859-1": "cp1252", "gb2312": "gb18030", "ks_c_5601-1987": "cp949"}


def read_message(file: File) -> Iterator[Part]:
    return _read(file, file.path.read_bytes())


def read_mailbox(file: File) -> Iterator[Part]:
    file = with_budget(file)
    with file.path.open("rb") as stream:
        for number, content in enumerate(_messages(stream), 1):
            yield from inside(f"message {number}", _read(file, content))


def message_part(
    subject: str, headers: Mapping[str, object], bodies: Iterable[Part], pictures: Iterable[bytes]
) -> Part:
    """Joins a message's headers and its text, so that a short message is one passage that says who wrote it."""
    draft = Draft()
    draft.add(subject, SUBJECT_LEVEL)
    draft.add("\n".join(f"{name}: {' '.join(str(value).split())}" for name, value in headers.items() if value))
    whole = draft.part(fresh=True)
    whole = replace(whole, figures=possible_logos(pictures, len(whole.text)))
    for body in bodies:
        shift = len(whole.text) + 2
        headings = [each._replace(start=each.start + shift, end=each.end + shift) for each in body.headings]
        spans = [each._replace(start=each.start + shift, end=each.end + shift) for each in body.spans]
        text = f"{whole.text}\n\n{body.text}"
        whole = replace(whole, text=text, headings=whole.headings + headings, spans=whole.spans + spans)
    return whole


def body_part(text: str, *, is_html: bool) -> Part:
    text = without_control_codes(text)
    return html_draft(text).part() if is_html else Part("\n".join(text.splitlines()).strip())


def _messages(stream: IO[bytes]) -> Iterator[bytes]:
    """Splits a mailbox at its "From " lines. The `mailbox` module is not used, as it opens the file for writing."""
    lines: list[bytes] = []
    # A file is split only at line feeds, but old Mac programs end a line with a carriage return.
    for line in chain.from_iterable(piece.splitlines(keepends=True) for piece in stream):
        if not _SEPARATOR.match(line):
            lines.append(line[1:] if _ESCAPED_FROM.match(line) else line)
        elif lines:
            yield b"".join(lines)
            lines = []
    if lines:
        yield b"".join(lines)


def _read(file: File, content: bytes) -> Iterator[Part]:
    message = email.message_from_bytes(content.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=POLICY)
    if not message.keys():
        raise Unreadable("it has no mail headers, so it is not an email message")
    leaves = list(_leaves(message))
    bodies = [body_part(_text(leaf), is_html=leaf.get_content_subtype() == "html") for leaf in leaves if _is_body(leaf)]
    headers, pictures = {name: message[name] for name in _HEADERS}, map(_content, filter(_is_shown_picture, leaves))
    yield message_part(message.get("Subject", ""), headers, bodies, pictures)
    yield from read_members(file, map(_member, filter(_is_attachment, leaves)))


def _leaves(entity: Message) -> Iterator[Message]:
    """A MIME message is a tree, whose leaves are its texts and its attachments."""
    if entity.get_content_maintype() != "multipart" or not entity.is_multipart():
        yield entity
        return
    branches = [list(_leaves(child)) for child in cast(list[Message], entity.get_payload())]
    if entity.get_content_subtype() == "alternative":
        # Alternatives say the same thing. The last is the richest, and is usually HTML, which keeps the tables.
        texts = [branch for branch in branches if any(_is_body(leaf) and _text(leaf).strip() for leaf in branch)]
        branches = texts[-1:] or branches
    for branch in branches:
        yield from branch


def _is_body(leaf: Message) -> bool:
    is_text = leaf.get_content_type() in ("text/plain", "text/html")
    return is_text and leaf.get_content_disposition() != "attachment" and not leaf.get_filename()


def _is_shown_picture(leaf: Message) -> bool:
    is_shown = "Content-ID" in leaf and leaf.get_content_disposition() != "attachment"
    return is_shown and leaf.get_content_maintype() == "image"


def _is_attachment(leaf: Message) -> bool:
    """A digital signature is not an attachment, and nor is a picture that the body shows."""
    return not (_is_body(leaf) or _is_shown_picture(leaf) or leaf.get_content_subtype().endswith("-signature"))


def _content(leaf: Message) -> bytes:
    return cast(bytes | None, leaf.get_payload(decode=True)) or b""


def _text(leaf: Message) -> str:
    charset = leaf.get_content_charset("utf-8")
    try:
        return _content(leaf).decode(_SUPERSETS.get(charset, charset), errors="replace")
    except LookupError:
        return _content(leaf).decode(errors="replace")


def _member(leaf: Message) -> Member:
    if leaf.get_content_type() == "message/rfc822":  # A forwarded message arrives already parsed.
        forwarded = cast(Message, leaf.get_payload(0))
        name = leaf.get_filename("forwarded message").removesuffix(".eml")
        return Member(f"{name}.eml", lambda: BytesIO(forwarded.as_bytes()))
    suffix = mimetypes.guess_extension(leaf.get_content_type()) or ".bin"
    return Member(leaf.get_filename(f"attachment{suffix}"), lambda: BytesIO(_content(leaf)))
