"""Turns a text file's bytes into text, and says when the guess at its encoding is doubtful."""

import re
from pathlib import Path

from pincite_indexer.types import Unreadable

MAX_TEXT_BYTES = 64 * 2**20
# The candidates are Unicode, and the code pages that Windows saves as "ANSI" in Europe and in East Asia.
_ENCODINGS = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1252", "cp1250", "cp1251", "cp932", "cp949", "gb18030", "big5"),
]
_SURE = 0.8  # For valid UTF-8, chardet's confidence is at least this high.
_WILD_GUESS = 0.025  # A sentence in its right code page nearly always gets a higher confidence than this.
_COLOUR_CODE = r"\x1b\[[0-9;?]*[A-Za-z]"  # A terminal takes such an ANSI escape sequence as a colour or a movement.


def decode(path: Path, newline: str | None = None) -> tuple[str, str]:
    """A file's text, and a warning if its encoding is in doubt. `newline` means what it does for `open`."""
    import chardet

    if path.stat().st_size > MAX_TEXT_BYTES:
        raise Unreadable(f"it is over the limit of {MAX_TEXT_BYTES >> 20} MiB for a text file; split it")
    # The guess is made without colour codes, because they make text look like binary data.
    content = re.sub(_COLOUR_CODE.encode(), b"", path.read_bytes())
    guess = chardet.detect(content, include_encodings=_ENCODINGS, no_match_encoding="utf-8", max_bytes=MAX_TEXT_BYTES)
    if (encoding := guess["encoding"]) is None:
        raise Unreadable("it holds binary data, not text")
    with path.open(encoding=encoding, errors="replace", newline=newline) as stream:
        text = without_control_codes(stream.read())
    if not _is_doubtful(text, guess["confidence"]):
        return text, ""
    return text, f"its encoding is uncertain, and it was read as {encoding}; if its text looks wrong, save it as UTF-8"


def without_control_codes(text: str) -> str:
    """Removes a terminal's colour codes and the NULs that exports leave, which would stick to the words beside them."""
    return re.sub(_COLOUR_CODE, "", text).replace("\0", "")


def _is_doubtful(text: str, confidence: float) -> bool:
    """One stray byte makes chardet rule out UTF-8 and choose a code page, which garbles the text (mojibake).

    Its confidence does not always show that: it is low for any short file, and high for garbled English.
    So ftfy, which knows what mojibake looks like, is asked too.
    """
    if confidence >= _SURE or text.isascii():
        return False
    from ftfy.badness import is_bad

    return confidence < _WILD_GUESS or "\N{REPLACEMENT CHARACTER}" in text or is_bad(text)
