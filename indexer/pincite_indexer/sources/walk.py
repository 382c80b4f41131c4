"""Finds the files to read under a folder, and counts the ones that it skips."""

import os
from collections import Counter
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from pathlib import Path

from pincite_indexer import store_folder
from pincite_indexer.sources.ignore import IgnoreRules, RulesAbove
from pincite_indexer.sources.paths import is_text, printable
from pincite_indexer.types import Source, Unreadable

Entry = os.DirEntry[str] | Path  # A DirEntry knows whether it is a folder without asking the disk again.
_TOOL_FOLDERS = {"node_modules", "__pycache__", "site-packages", "__MACOSX"}


@dataclass
class Walk:
    """What was found under one root."""

    root: Path
    files: list[Source] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)  # This counts the skipped entries by cause.
    ignored: dict[str, str] = field(default_factory=dict)  # This names the rule that ignores each path.
    problems: dict[str, str] = field(default_factory=dict)  # This says why each of these paths could not be read.
    refusal: str | None = None  # If the root is a file that cannot be indexed, this says why.


@dataclass
class Walker:
    store: Path
    can_read: Callable[[str], bool]  # It tells whether there is a reader for a file of this name.
    is_removed: Callable[[str], bool]  # It tells whether the user has removed this folder from the store.
    absent: Container[str]  # These folders are on drives that are not mounted.
    use_ignore_files: bool
    above: RulesAbove

    def walk(self, root: Path) -> Walk:
        found = Walk(root)
        is_uploads = root == self.store / store_folder.UPLOADS  # Each upload was asked for by name, so no rule applies.
        use_ignore_files = self.use_ignore_files and not is_uploads
        pending: list[tuple[Entry, IgnoreRules]] = [(root, IgnoreRules())]
        while pending:
            entry, rules = pending.pop()
            path = os.fspath(entry)
            try:
                if entry is root:
                    rules, ignored_by = self.above.of(root) if use_ignore_files else (rules, None)
                    if root.is_dir() and not is_uploads:
                        rules = rules.with_settings(root, self.above.patterns)
                    if cause := _unsupported(root, self.can_read):
                        found.refusal = f"Pincite skips it: {cause}. If it is plain text, use a name that ends in .txt"
                        continue
                # Only what lies below the root can be clutter. The user may name a hidden folder or a link.
                elif cause := _clutter(entry, is_uploads) or _unsupported(entry, self.can_read):
                    found.skipped[cause] += 1
                    continue
                else:
                    ignored_by = rules.ignoring(path, entry.is_dir())
                if ignored_by:
                    found.skipped["ignored"] += 1
                    found.ignored[printable(path)] = ignored_by
                elif not is_text(path):
                    raise Unreadable("its name is not valid UTF-8; rename it")
                elif not entry.is_dir():
                    found.files.append(Source.of(path, entry.stat()))
                elif path == str(self.store):
                    found.skipped["the store itself"] += 1
                elif path not in self.absent:
                    entries = self._list(path, found)
                    rules = rules.entering(Path(path), entries) if use_ignore_files else rules
                    pending += [(entries[name], rules) for name in sorted(entries, reverse=True)]
            except OSError as error:
                found.problems[printable(path)] = f"it cannot be opened: {error.strerror}"
            except Unreadable as error:
                found.problems[printable(path)] = str(error)
        return found

    def _list(self, folder: str, found: Walk) -> dict[str, Entry]:
        if self.is_removed(folder):
            found.skipped["removed"] += 1
            return {}
        with os.scandir(folder) as listing:
            entries: dict[str, Entry] = {entry.name: entry for entry in listing}
        if entries.keys() >= {store_folder.CATALOG, store_folder.CREATE_LOCK}:
            found.skipped["another store"] += 1
            return {name: entry for name, entry in entries.items() if not store_folder.OWN_NAME.fullmatch(name)}
        return entries


def _clutter(entry: Entry, is_upload: bool) -> str | None:
    if entry.name.startswith("."):
        return "hidden"
    if is_upload:
        return None
    if entry.name.startswith("~$"):
        return "lock file"
    if entry.name in _TOOL_FOLDERS:
        return "tool folder"
    if entry.name.endswith(".min.js"):
        return "minified"
    # A link's target is either indexed under its own name or outside the root.
    return "link" if entry.is_symlink() else None


def _unsupported(entry: Entry, can_read: Callable[[str], bool]) -> str | None:
    if entry.is_dir():
        return None
    if not can_read(entry.name):
        return f"unsupported type ({printable(Path(entry.name).suffix.lower()) or 'no extension'})"
    return None if entry.is_file() else "not a regular file"
