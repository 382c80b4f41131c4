"""Finds the files to read under a folder, and counts what it passes over."""

import os
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from pincite_gateway.errors import NotFound
from pincite_indexer.readers import can_read
from pincite_indexer.types import Source

_TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages", "__MACOSX"}


@dataclass
class Found:
    root: Path
    inode: str
    files: list[Source] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # by cause
    problems: dict[str, str] = field(default_factory=dict)  # what could not even be looked at, and why


def walk(root: Path, store: Path) -> Found:
    if not root.exists():
        raise NotFound(
            f"There is no file or folder {root}. Check the path, or mount its drive. Its documents are kept."
        )
    found = Found(root, f"{root.stat().st_dev}:{root.stat().st_ino}")
    pending = [root]
    while pending:
        path = pending.pop()
        try:
            if cause := _cause_to_skip(path, root, store):
                found.skipped[cause] += 1
                if path == root and path != store:  # it was asked for by name
                    found.problems[printable(path)] = f"Pincite skips it: {cause}"
            elif path.is_dir():
                pending += sorted(path.iterdir(), reverse=True)
            else:
                str(path).encode()
                stat = path.stat()
                found.files.append(Source(str(path), stat.st_size, stat.st_mtime_ns))
        except OSError as error:
            found.problems[printable(path)] = f"it cannot be opened: {error.strerror}"
        except UnicodeEncodeError:
            found.problems[printable(path)] = "its name is not valid UTF-8; rename it"
    return found


def printable(path: Path) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _cause_to_skip(path: Path, root: Path, store: Path) -> str | None:
    if path == store:
        return "the store itself"
    if path != root:  # what the user names is wanted, hidden or not
        if path.name.startswith("."):
            return "hidden"
        if path.name.startswith("~$"):
            return "lock file"
        if path.name in _TOOL_FOLDERS:
            return "tool folder"
        if path.is_symlink():
            return "link"  # what it points to is either reached by its own name, or outside the folder
    if path.is_dir():
        return None
    if path.name.endswith((".min.js", ".min.css")):
        return "minified"
    if not can_read(path):
        return f"unsupported type ({printable(Path(path.suffix.lower())) if path.suffix else 'no extension'})"
    return None if path.is_file() else "not a regular file"
