"""Turns a reader's error into words for the user."""

from pincite_indexer.types import Unreadable


def reason_for(error: Exception) -> str:
    """Says why a file failed. A parser can raise any kind of error on a file that it did not expect."""
    if isinstance(error, Unreadable):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be opened: {error.strerror}"
    return f"it is damaged, or its reader failed ({type(error).__name__}: {str(error)[:200]})"
