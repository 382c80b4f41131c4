"""Tells whether two files are the same one, across renames and edits."""

import ctypes
import hashlib
import os
import struct
import sys
from functools import cache
from pathlib import Path
from typing import Any

SIMHASH_BYTES = 32
MOST_DIFFERENT_BITS = 94  # Hashes that differ in 94 of 256 bits come from sets of terms with a cosine of about 0.4.
_AT_FDCWD, _STATX_BTIME, _STATX_BYTES, _BTIME_OFFSET = -100, 0x800, 256, 80  # These are from <linux/stat.h>.


def identity_of(path: Path) -> str | None:
    """A name that a file keeps when it is renamed or written to, if the system can give one.

    The inode alone will not do, because the next new file often gets the inode of the last deleted one.
    """
    try:
        stat = path.stat()
    except OSError:
        return None
    if sys.platform == "linux":
        born = _birth_time_on_linux(path)
    else:
        born = getattr(stat, "st_birthtime", stat.st_ctime)  # On Windows, ctime is the time of creation.
    return None if born is None else f"{stat.st_ino}:{born}"


def place_of(path: Path) -> str:
    """A file's name in its folder, which stays the same when that folder, or one above it, is renamed."""
    return f"{path.name} in {identity_of(path.parent) or path.parent}"


def _birth_time_on_linux(path: Path) -> float | None:
    """Python's `stat` leaves out the time of birth on Linux, so this calls the C library's `statx`."""
    reply, statx = ctypes.create_string_buffer(_STATX_BYTES), _statx()
    if not statx or statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, reply):
        return None
    [known], (seconds, nanoseconds) = struct.unpack_from("I", reply), struct.unpack_from("qI", reply, _BTIME_OFFSET)
    return seconds + nanoseconds / 1e9 if known & _STATX_BTIME else None


@cache
def _statx() -> Any:
    return getattr(ctypes.CDLL(None), "statx", None)


def simhash(terms: set[str]) -> bytes | None:
    """SimHash (Charikar, 2002): texts that share most of their terms get hashes that share most of their bits.

    Each bit is the majority vote of the terms' own hashes, so the text cannot be read back from it.
    """
    import numpy as np

    if not terms:
        return None
    hashes = b"".join(hashlib.sha256(term.encode()).digest() for term in [*terms, *[""] * (len(terms) % 2 == 0)])
    # The shape is (terms, 256).
    bits = np.unpackbits(np.frombuffer(hashes, np.uint8).reshape(-1, SIMHASH_BYTES), axis=1)
    # The empty term above made the vote odd, so it cannot tie.
    return np.packbits(2 * bits.sum(axis=0) > len(bits)).tobytes()


def are_alike(a: bytes, b: bytes) -> bool:
    return (int.from_bytes(a) ^ int.from_bytes(b)).bit_count() <= MOST_DIFFERENT_BITS
