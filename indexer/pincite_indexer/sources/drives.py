"""Tells a drive that is not mounted from a folder whose files were deleted. Both look like files that are gone."""

import os
import sys
from collections.abc import Callable
from pathlib import Path


def inode_of(path: str | Path) -> str | None:
    """The device, the inode and the file system's ID, which tells apart two drives that were in the same port."""
    try:
        stat = Path(path).stat()
        return f"{stat.st_dev}:{stat.st_ino}:{0 if sys.platform == 'win32' else os.statvfs(path).f_fsid}"
    except OSError:
        return None


def is_absent(folder: str, inode: str, files_under: Callable[[str], list[str]]) -> bool:
    """Whether a folder is no longer the one that was indexed, and lacks most of its documents too.

    Neither sign is enough alone. A folder that was copied back from a backup has a new inode and all its files,
    and a folder that was emptied has the old inode and none.
    """
    # Store format 1 recorded "device:inode" with nothing after it, so its record matches only as a prefix.
    if f"{inode_of(folder)}:".startswith(f"{inode}:"):
        return False
    paths = files_under(folder)
    return 2 * sum(map(os.path.lexists, paths)) < len(paths)
