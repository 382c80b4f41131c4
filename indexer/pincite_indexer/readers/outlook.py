"""Reads an Outlook message (.msg), which keeps its fields as numbered properties, not as MIME."""

from collections.abc import Iterator
from email.utils import format_datetime
from functools import partial
from io import BytesIO

from oxmsg import Message
from oxmsg.attachment import Attachment
from oxmsg.domain import constants

from pincite_indexer.readers.mail import POLICY, body_part, message_part
from pincite_indexer.readers.members import Member, read_members
from pincite_indexer.types import File, Part, Unreadable

_SHOWN_IN_BODY = 4  # This bit of an attachment's flags marks a picture that the HTML body shows.


def read(file: File) -> Iterator[Part]:
    try:
        message = Message.load(str(file.path))
    except ValueError:
        raise Unreadable("it is not an Outlook message, whatever its name says") from None
    text_of = message.properties.str_prop_value
    headers = {
        "From": POLICY.header_fetch_parse("From", message.sender or ""),  # It may be a MIME header, still encoded.
        "To": text_of(constants.PID_DISPLAY_TO),
        "Cc": text_of(constants.PID_DISPLAY_CC),
        "Date": message.sent_date and format_datetime(message.sent_date),
    }
    body = body_part((message.html_body or message.body or "").rstrip("\0"), is_html=bool(message.html_body))
    shown = (each.file_bytes or b"" for each in message.attachments if _is_shown(each))
    headers = {name: (value or "").replace("\0", "") for name, value in headers.items()}
    yield message_part(message.subject.rstrip("\0"), headers, [body], shown)
    if not body.text and message.properties.binary_prop_value(constants.PID_RTF_COMPRESSED):
        yield Part("", warning="its body was not read, because it is kept only as RTF; save the message as .eml")
    yield from read_members(file, _members(message))


def _is_shown(attachment: Attachment) -> bool:
    return bool((attachment.properties.int_prop_value(constants.PID_ATTACH_FLAGS) or 0) & _SHOWN_IN_BODY)


def _members(message: Message) -> Iterator[Member]:
    for attachment in message.attachments:
        properties = attachment.properties
        if not _is_shown(attachment):
            name = attachment.file_name or properties.str_prop_value(constants.PID_ATTACH_FILENAME)
            name = (name or properties.str_prop_value(constants.PID_DISPLAY_NAME) or "attachment").replace("\0", "")
            if attachment.file_bytes is None:  # An embedded item is named by its subject, with no extension.
                name = f"{name.removesuffix('.msg')}.msg"
            yield Member(name, partial(_open, attachment))


def _open(attachment: Attachment) -> BytesIO:
    if attachment.file_bytes is None:
        raise Unreadable("it is a link or an embedded Outlook item; save it as a file of its own")
    return BytesIO(attachment.file_bytes)
