"""All the work for one file, as a pure function that any process can run."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from pincite_gateway.ruler import Ruler
from pincite_indexer.chunker import chunk
from pincite_indexer.readers import reader_for
from pincite_indexer.types import PageState, Part, Reading, Source, Unreadable
from pincite_indexer.workers import still_alive

MAX_FILE_BYTES = 2 * 2**30


def read_file(source: Source, ruler: Ruler) -> Reading:
    path = Path(source.path)
    pages: dict[int, PageState] = {}

    def parts() -> Iterator[Part]:
        for part in reader_for(path)(path):
            still_alive()
            if part.page is not None:
                pages[part.page] = part.state
            yield part

    try:
        if source.size > MAX_FILE_BYTES:
            raise Unreadable(f"it is over the limit of {MAX_FILE_BYTES >> 30} GiB; split it")
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        return Reading(source, digest, list(chunk(parts(), ruler)), pages)
    except Unreadable as error:
        return Reading(source, error=str(error))
    except OSError as error:
        return Reading(source, error=f"it cannot be opened: {error.strerror or error}")
    except Exception as error:  # a parser can fail in any way on a file that it did not expect
        return Reading(source, error=f"its reader failed: {type(error).__name__}: {error}")
