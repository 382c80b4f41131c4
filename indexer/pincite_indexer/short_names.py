"""Finds a document's short name: the shortest tail of its path that no other document's path ends with.

Once paths are written backwards and sorted, those that end alike stand together. So a path needs to be compared only
with its two neighbours, however many documents there are.
"""

import os


def reversed_path(path: str) -> str:
    """The path written backwards, with a slash after each of its parts."""
    return f"/{path.replace(os.sep, '/')}"[::-1]


def short_name(backwards: str, *neighbours: str | None) -> str:
    """Take one part more of a reversed path than it shares with the reversed paths that sort just before and after."""
    end = backwards.index("/", 1)
    for neighbour in filter(None, neighbours):
        while end + 1 < len(backwards) and neighbour.startswith(backwards[: end + 1]):
            end = backwards.index("/", end + 1)
    return backwards[:end][::-1]
