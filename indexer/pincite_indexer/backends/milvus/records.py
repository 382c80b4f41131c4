"""A record is the JSON in Milvus that describes one document, or the store's spaces.

Each record has a version from one counter, so a reader that asks for all above its last version gets every change.
"""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from pincite_gateway.errors import StoreError
from pincite_gateway.types import Modality
from pincite_indexer.backends.milvus import format_1
from pincite_indexer.backends.milvus.schemas import NO_VECTOR, RECORDS, VARCHAR_BYTES
from pincite_indexer.backends.milvus.server import QUICK_SECONDS, Row, Server
from pincite_indexer.catalog import Catalog
from pincite_indexer.types import Scope

Record = dict[str, Any]

FORMAT = 2
STORE = 0  # In place of a document's ID, this stands for the record of the store's spaces.
MOST_PIECES = 4096  # A record that is longer than a VARCHAR is cut into pieces, one to a row.


@dataclass(frozen=True)
class State:
    """How much of the catalog Milvus holds. It is written after the rows that it describes, which commits them."""

    store: str  # This is the identity of the catalog that the collections follow.
    build: str  # This random ID changes whenever the collections are rebuilt.
    mark: str = ""  # This is the last commit's random ID, which a catalog restored from an older copy does not know.
    version: int = 0
    last_chunk: int = 0
    embeddings: int = 0
    removals: int = 0
    summary: str = ""  # This fingerprint of the `STORE` record tells when that record must be sent again.
    languages: list[str] = field(default_factory=list)
    # The number of vectors that have been sent, by the collection's name and then by modality.
    vectors: dict[str, dict[Modality, int]] = field(default_factory=dict)
    folder: str = ""  # The paths of uploads are relative to this folder, which is the indexer's store.
    format: int = FORMAT

    def within(self, scope: Scope | None) -> str:
        """A filter for the scope. It also hides the chunks past the last commit, which are still being sent."""
        return f"id <= {self.last_chunk}" + (f" and document in {scope.documents}" if scope else "")


def read_state(server: Server, consistency: str) -> State | None:
    rows = server.query(RECORDS, "id in [0]", ["data"], timeout=QUICK_SECONDS, consistency_level=consistency)
    if not rows:
        return None
    fields = json.loads(rows[0]["data"])
    if fields["format"] > FORMAT:
        raise StoreError(f"The collections {server.prefix}* have format {fields['format']}. Upgrade Pincite.")
    return State(**fields)


def write_state(server: Server, state: State) -> None:
    data = json.dumps(asdict(state))
    server.upsert(RECORDS, [{"id": 0, "document": -1, "version": 0, "data": data, "vector": NO_VECTOR}])


def record_of(catalog: Catalog, document_id: int) -> Record:
    """Make the record of a document, or of the store's spaces. The record of a removed document is empty."""
    if document_id == STORE:
        return {
            "spaces": [asdict(space) for space in catalog.spaces.all().values()],
            "text_space": catalog.spaces.serving_text(),
            "probes": {key: vectors.hex() for key, vectors in catalog.spaces.all_probes().items()},
        }
    for document in catalog.documents.get([document_id]):
        pages = {number: asdict(page) for number, page in catalog.documents.pages(document_id).items()}
        return {"document": document._asdict() | {"path": catalog.locations.stored(document.path)}, "pages": pages}
    return {}


def to_rows(document_id: int, version: int, record: Record) -> Iterator[Row]:
    text = json.dumps(record)  # This writes ASCII only, so a length in characters is a length in bytes.
    for number, start in enumerate(range(0, len(text), VARCHAR_BYTES)):
        row_id, piece = version * MOST_PIECES + number, text[start : start + VARCHAR_BYTES]
        yield {"id": row_id, "document": document_id, "version": version, "data": piece, "vector": NO_VECTOR}


def from_rows(rows: Iterable[Row]) -> dict[int, Record]:
    """Join the pieces into the latest record of each document. The rows must be in the order of their IDs."""
    texts = {
        document_id: "".join(piece["data"] for piece in pieces)
        for (document_id, _), pieces in groupby(rows, itemgetter("document", "version"))
    }
    return {key: json.loads(text) if text[0] == "{" else format_1.record(text) for key, text in texts.items()}
