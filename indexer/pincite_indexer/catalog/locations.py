"""Converts paths to and from their stored form. An upload's path is relative, so that the store can be moved."""

import os
from pathlib import Path

from pincite_indexer.store_folder import UPLOADS

# No resolved path starts with two slashes, and neither may the name of a document that a caller adds.
IN_UPLOADS = f"//{UPLOADS}"


class Locations:
    def __init__(self, store: Path) -> None:
        self.uploads = store / UPLOADS
        self._prefix = str(self.uploads) + os.sep

    def is_upload(self, path: str) -> bool:
        return (path + os.sep).startswith(self._prefix)

    def stored(self, path: str) -> str:
        return IN_UPLOADS + path[len(self._prefix) - 1 :].replace(os.sep, "/") if self.is_upload(path) else path

    def actual(self, stored: str) -> str:
        return f"{self.uploads}{stored[len(IN_UPLOADS) :].replace('/', os.sep)}" if stored.startswith("//") else stored

    def under(self, root: str) -> tuple[str, list[str]]:
        """An SQL condition for the `path` that is `root` or lies below it, and the condition's values.

        A user's folder that happens to contain the store does not match the store's uploads.
        """
        stored, separator = self.stored(root), "/" if self.is_upload(root) else os.sep
        folder = stored.rstrip(separator)
        condition = "(path = ? OR (path >= ? AND path < ?))" + ("" if folder else " AND path NOT LIKE '//%'")
        return condition, [stored, folder + separator, folder + chr(ord(separator) + 1)]
