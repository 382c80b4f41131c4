"""Reads a log line by line, without the codes that colour it in a terminal."""

import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pincite_indexer.readers.text import read_code
from pincite_indexer.types import File, Part

COLOUR_CODE = r"\x1b\[[\d;?]*[A-Za-z]"


def read(file: File) -> Iterator[Part]:
    # The codes are taken out before the encoding is guessed, because they make the bytes look like binary data.
    colour = re.compile(COLOUR_CODE.encode())
    with tempfile.TemporaryDirectory(prefix="pincite-") as folder:
        plain = Path(folder, "plain.log")
        with file.path.open("rb") as source, plain.open("wb") as target:
            target.writelines(colour.sub(b"", line) for line in source)
        yield from read_code(replace(file, path=plain))
