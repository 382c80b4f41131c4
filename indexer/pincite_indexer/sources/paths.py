"""Turns a path as a person typed it into the absolute path that the catalog knows."""

import errno
import os
import unicodedata
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

from pincite_gateway.errors import InvalidRequest, NotFound

AnyPath = str | os.PathLike[str]


def resolve(given: AnyPath) -> Path:
    """The absolute path, with `~` expanded and every link followed. The file need not exist."""
    try:
        path = Path(os.path.expanduser(given)).resolve()  # noqa: PTH111 - Path's own method refuses "~draft.txt".
        with suppress(FileNotFoundError, NotADirectoryError):
            path.stat()  # This raises if the name is too long, or if a folder above it may not be entered.
    except TypeError:
        raise InvalidRequest(f"A path must be a text or a Path, and not {type(given).__name__}.") from None
    except (OSError, ValueError) as error:
        is_loop = isinstance(error, OSError) and error.errno == errno.ELOOP
        reason = "its links form a loop" if is_loop else getattr(error, "strerror", error)
        raise InvalidRequest(f"The path {str(given)[:500]!r} cannot be used: {reason}. Check it.") from None
    return path


def interpretations(given: AnyPath) -> list[Path]:
    """What a path can stand for, from the path as it is written to the path with every link followed.

    The catalog holds paths as they resolved when they were indexed, and a folder may have become a link since.
    """
    resolved = resolve(given)
    parts = Path(os.path.expanduser(given)).absolute().parts  # noqa: PTH111
    partly = (resolve(Path(*parts[:split])).joinpath(*parts[split:]) for split in range(1, len(parts)))
    return [path for path in dict.fromkeys([*partly, resolved]) if is_text(path)]


def is_text(path: AnyPath) -> bool:
    """On Linux a name is any bytes. SQLite and JSON can hold it only if those are valid UTF-8."""
    return printable(path) == os.fspath(path)


def printable(path: AnyPath) -> str:
    """The path with each byte that is not valid UTF-8 written as an escape."""
    return os.fsencode(path).decode(errors="backslashreplace")


def check_exists(path: Path) -> None:
    if not path.exists():
        raise NotFound(f"There is no file or folder {printable(path)}. Check the path, or mount its drive.")


def lies_in(path: str, folders: Container[str]) -> bool:
    """Whether the path is one of the folders, or below one. The time does not grow with their number."""
    while path not in folders:
        if (parent := os.path.dirname(path)) == path:  # noqa: PTH120 - This is many times as fast as Path.
            return False
        path = parent
    return True


def folded(path: str) -> str:
    """A path as it is compared: in lower case, and with each accent joined to its letter, which macOS keeps apart."""
    return unicodedata.normalize("NFC", path.lower())
