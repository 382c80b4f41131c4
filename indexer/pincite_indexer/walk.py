"""Finds the files to read under a folder, and counts what it passes over."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pincite_gateway.errors import NotFound
from pincite_indexer import files
from pincite_indexer.readers import can_read
from pincite_indexer.types import Source

IGNORE_FILE = ".pinciteignore"
_TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages", "__MACOSX"}


@dataclass
class Found:
    root: Path
    inode: str
    files: list[Source] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # by cause
    problems: dict[str, str] = field(default_factory=dict)  # what could not even be looked at, and why
    refusal: str | None = None  # why the root itself is no document


def check_exists(*roots: Path) -> None:
    for root in roots:
        if not root.exists():
            raise NotFound(
                f"There is no file or folder {root}. Check the path, or mount its drive. Nothing was removed."
            )


def walk(root: Path, store: Path, ignore: Sequence[str] = (), forgotten: Collection[str] = ()) -> Found:
    check_exists(root)
    found, is_ignored = Found(root, f"{root.stat().st_dev}:{root.stat().st_ino}"), _ignoring(root, ignore)
    skipped = dict.fromkeys(forgotten, "removed") | {str(store): "the store itself"}
    pending: list[os.DirEntry[str] | Path] = [root]  # a DirEntry knows its kind without asking the disk again
    while pending:
        entry = pending.pop()
        path = os.fspath(entry)
        try:
            # What the user names is wanted, hidden or not.
            cause = (
                skipped.get(path)
                or (entry is not root and (_clutter(entry) or is_ignored(entry)))
                or _unreadable(entry)
            )
            if cause and entry is root and path not in skipped:
                found.refusal = f"Pincite skips it: {cause}. If it is plain text, give it a name that ends in .txt"
            elif cause:
                found.skipped[cause] += 1
            elif entry.is_dir():
                with os.scandir(path) as listing:
                    entries = {each.name: each for each in listing}
                if entries.keys() >= {files.CATALOG, files.CREATE_LOCK}:
                    found.skipped["another store"] += 1
                    entries = {name: each for name, each in entries.items() if not files.ANY.fullmatch(name)}
                pending += [entries[name] for name in sorted(entries, reverse=True)]
            else:
                path.encode()
                stat = entry.stat()
                found.files.append(Source(path, stat.st_size, stat.st_mtime_ns))
        except OSError as error:
            found.problems[printable(path)] = f"it cannot be opened: {error.strerror}"
        except UnicodeEncodeError:
            found.problems[printable(path)] = "its name is not valid UTF-8; rename it"
    return found


def printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")


def _ignoring(root: Path, patterns: Sequence[str]) -> Callable[[os.DirEntry[str] | Path], str | None]:
    """The patterns are those of .gitignore, from the settings and from the folder's own file."""
    own = root / IGNORE_FILE
    if own.is_file():
        from pincite_indexer.readers.text import load_text

        patterns = [*patterns, *load_text(own).splitlines()]
    if not patterns:
        return lambda entry: None
    from pathspec import GitIgnoreSpec

    spec = GitIgnoreSpec.from_lines(patterns)
    return lambda entry: "ignored" if spec.match_file(os.path.relpath(entry, root) + "/" * entry.is_dir()) else None


def _clutter(entry: os.DirEntry[str] | Path) -> str | None:
    if entry.name.startswith("."):
        return "hidden"
    if entry.name.startswith("~$"):
        return "lock file"
    if entry.name in _TOOL_FOLDERS:
        return "tool folder"
    if entry.name.endswith(".min.js"):
        return "minified"
    return "link" if entry.is_symlink() else None  # its target is reached by its own name, or is outside the folder


def _unreadable(entry: os.DirEntry[str] | Path) -> str | None:
    if entry.is_dir():
        return None
    if not can_read(entry.name):
        return f"unsupported type ({printable(Path(entry.name).suffix.lower()) or 'no extension'})"
    return None if entry.is_file() else "not a regular file"
