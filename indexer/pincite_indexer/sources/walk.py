"""Finds the files to read under a folder, and lists the ones that it skips."""

import os
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from pathlib import Path

from pincite_indexer import store_folder
from pincite_indexer.sources import skipping
from pincite_indexer.sources.ignore import IgnoreRules, RulesAbove
from pincite_indexer.sources.paths import is_text, printable
from pincite_indexer.types import Source, Unreadable

Entry = os.DirEntry[str] | Path  # A DirEntry knows whether it is a folder without asking the disk again.


@dataclass
class Walk:
    """What was found under one root."""

    root: Path
    files: list[Source] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # This gives the cause for each skipped path.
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
                    if cause := _unsupported(root, self.can_read, is_asked_for=True):
                        found.refusal = f"Pincite skips it: {skipping.with_remedy(cause)}"
                        continue
                # Only what lies below the root can be clutter. The user may name a hidden folder or a link.
                elif cause := _clutter(entry, is_uploads):
                    found.skipped[printable(path)] = cause
                    continue
                else:
                    ignored_by = rules.ignoring(path, entry.is_dir())
                    if not ignored_by and (cause := _unsupported(entry, self.can_read, is_asked_for=is_uploads)):
                        found.skipped[printable(path)] = cause
                        continue
                if ignored_by:
                    found.skipped[printable(path)] = "ignored"
                    found.ignored[printable(path)] = ignored_by
                elif not is_text(path):
                    raise Unreadable("its name is not valid UTF-8; rename it")
                elif not entry.is_dir():
                    found.files.append(Source.of(path, entry.stat()))
                elif path == str(self.store):
                    found.skipped[printable(path)] = "the store itself"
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
            found.skipped[folder] = "removed"
            return {}
        with os.scandir(folder) as listing:
            entries: dict[str, Entry] = {entry.name: entry for entry in listing}
        if entries.keys() >= {store_folder.CATALOG, store_folder.CREATE_LOCK}:
            found.skipped[folder] = "another store"
            return {name: entry for name, entry in entries.items() if not store_folder.OWN_NAME.fullmatch(name)}
        return entries


def _clutter(entry: Entry, is_upload: bool) -> str | None:
    if is_upload:
        return "hidden" if entry.name.startswith(".") else None
    if (cause := skipping.why_skipped(entry.name)) and not (cause == skipping.SECRETS and entry.is_dir()):
        return cause
    # A link's target is either indexed under its own name or outside the root.
    return "link" if entry.is_symlink() else None


def _unsupported(entry: Entry, can_read: Callable[[str], bool], *, is_asked_for: bool) -> str | None:
    if entry.is_dir():
        return None
    if not entry.is_file():
        return "not a regular file"
    suffix = os.path.splitext(entry.name)[1].lower()  # noqa: PTH122 - This is many times as fast as Path.
    if suffix and not can_read(entry.name):
        return f"unsupported type ({printable(suffix)})"
    cause = skipping.why_content_skipped(suffix, entry)
    return None if is_asked_for and cause == skipping.SECRETS else cause
