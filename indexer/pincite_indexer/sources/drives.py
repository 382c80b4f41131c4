"""Tells a drive that is not mounted from a folder whose files were deleted. Both look like files that are gone."""

import os
from collections.abc import Callable
from pathlib import Path


def inode_of(path: str | Path) -> str | None:
    """The device and the inode. A mount point has other ones while its drive is mounted than when it is bare."""
    try:
        stat = Path(path).stat()
    except OSError:
        return None
    return f"{stat.st_dev}:{stat.st_ino}"


def is_absent(folder: str, inode: str, files_under: Callable[[str], list[str]]) -> bool:
    """Whether a folder is no longer the one that was indexed, and lacks most of its documents too.

    Neither sign is enough alone. A folder that was copied back from a backup has a new inode and all its files,
    and a folder that was emptied has the old inode and none.
    """
    if inode_of(folder) == inode:
        return False
    paths = files_under(folder)
    return 2 * sum(map(os.path.lexists, paths)) < len(paths)
