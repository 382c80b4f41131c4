"""Ignore files, which work as git's do: the last pattern that matches decides, and a deeper file outranks its parent's.

A `.pinciteignore` counts wherever it is, even above the folder that was named. A `.gitignore` counts only at or below
a folder that was named, because naming a folder that git ignores is a clear wish to have it indexed.
"""

import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from pincite_gateway.errors import SettingsError
from pincite_indexer.sources.encoding import decode
from pincite_indexer.sources.paths import lies_in, printable
from pincite_indexer.types import Unreadable

OWN_FILE, GIT_FILE = ".pinciteignore", ".gitignore"


class Rule(NamedTuple):
    folder: str  # The pattern is matched against what follows this prefix in a path.
    regex: re.Pattern[str]
    only_folders: bool
    ignores: bool  # A pattern that starts with "!" lets a path back in.
    description: str

    def matches(self, path: str, is_folder: bool) -> bool:
        match = self.regex.search(path[len(self.folder) :].replace(os.sep, "/"))
        # pathspec also matches all that lies in a matching folder, and marks such a match with a named group.
        return bool(match and not match.lastgroup and (is_folder or not self.only_folders))


@dataclass(frozen=True)
class IgnoreRules:
    """The rules that hold in one folder. Pincite's own outrank git's, so `!` can let in a file that git ignores."""

    own: tuple[Rule, ...] = ()
    git: tuple[Rule, ...] = ()

    def ignoring(self, path: str, is_folder: bool) -> str | None:
        """The description of the rule that ignores the path, if one does."""
        for rule in reversed(self.git + self.own):
            if rule.matches(path, is_folder):
                return rule.description if rule.ignores else None
        return None

    def entering(self, folder: Path, names: Container[str]) -> IgnoreRules:
        """These rules, with those of the folder's own ignore files added."""
        # A broken link to our own ignore file must raise an error, or the files that it protects would be indexed.
        own, git = (
            _read(folder / name) if name in names and exists(folder / name) else ()
            for name, exists in [(OWN_FILE, os.path.lexists), (GIT_FILE, os.path.isfile)]
        )
        return IgnoreRules(self.own + own, self.git + git)

    def with_settings(self, root: Path, patterns: Sequence[str]) -> IgnoreRules:
        """These rules, with the patterns of `[index] ignore`, which are relative to the folder that was named."""
        try:
            return IgnoreRules(self.own + _parse(patterns, root, "the settings"), self.git)
        except Unreadable as error:
            raise SettingsError(f"Under [index] ignore, {error}.") from None


@dataclass
class RulesAbove:
    """Finds the rules that a root inherits from the folders above it. Each folder is read once, and then cached."""

    followed: Container[str]  # A root that lies within another root inherits all of that root's rules.
    patterns: Sequence[str]
    _within: dict[Path, tuple[IgnoreRules, str | None]] = field(default_factory=dict)

    def of(self, root: Path) -> tuple[IgnoreRules, str | None]:
        """The rules of the root's parent, and any of Pincite's own that ignores the root or a folder above it."""
        if (folder := root.parent) == root:
            return IgnoreRules(), None
        if folder not in self._within:
            rules, ignored_by = self.of(folder)
            rules = rules.with_settings(folder, self.patterns) if str(folder) in self.followed else rules
            names = [OWN_FILE, GIT_FILE] if lies_in(str(folder), self.followed) else [OWN_FILE]
            self._within[folder] = rules.entering(folder, names), ignored_by
        rules, ignored_by = self._within[folder]
        return rules, ignored_by or IgnoreRules(rules.own).ignoring(str(root), root.is_dir())


def _read(file: Path) -> tuple[Rule, ...]:
    try:
        lines = decode(file)[0].splitlines()
    except (OSError, Unreadable) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        raise Unreadable(f"{printable(file)} says what to leave out, and cannot be read ({reason}); fix it") from None
    return _parse(lines, file.parent, printable(file))


def _parse(lines: Sequence[str], folder: Path, origin: str) -> tuple[Rule, ...]:
    rules = []
    for line in lines:
        from pathspec import GitIgnoreSpec

        only_folders = line.rstrip().endswith("/")
        try:
            patterns = GitIgnoreSpec.from_lines([line.rstrip()[:-1] if only_folders else line]).patterns
        except ValueError, re.error:
            # Git skips an invalid pattern. In Pincite's own rules it is an error, since it was meant to hide a file.
            if origin.endswith(GIT_FILE) or line.startswith("!"):
                continue
            raise Unreadable(f"`{line}` in {origin} is not a valid pattern; write it as in .gitignore") from None
        rules += [
            Rule(os.path.join(folder, ""), each.regex, only_folders, each.include, f"`{line.strip()}` in {origin}")  # noqa: PTH118
            for each in patterns
            if each.regex and each.include is not None
        ]
    return tuple(rules)
