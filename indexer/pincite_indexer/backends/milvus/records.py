"""The catalog's small tables, as records in Milvus. A retriever keeps a copy of them in memory.

A record is one document's rows, or with `STORE` for its ID, the rows about the whole store. Each has a version
from one counter, so "all above this version" is "all that has changed".
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter

import orjson

from pincite_gateway.errors import StoreError
from pincite_gateway.types import Modality
from pincite_indexer.backends.milvus.rows import packed, unpacked
from pincite_indexer.backends.milvus.schemas import NO_VECTOR, RECORDS, VARCHAR_BYTES
from pincite_indexer.backends.milvus.server import QUICK_SECONDS, Row, Server
from pincite_indexer.catalog.database import Database

FORMAT = 2  # of all the collections
STORE = 0
PIECES = 4096  # of a record, at most

_OF_THE_STORE = {"settings": "key = 'text_space'", "spaces": "true", "probes": "true", "roots": "true"}


@dataclass(frozen=True)
class State:
    """How far Milvus has got. It is written after what it describes, so writing it is the commit."""

    store: str  # the identity of the catalog that these collections follow
    build: str  # new whenever they are made anew
    mark: str = ""  # which that catalog knows too, unless it has been put back to an older copy
    version: int = 0
    last_chunk: int = 0
    embeddings: int = 0
    removals: int = 0
    summary: str = ""  # a fingerprint of the `STORE` record
    languages: list[str] = field(default_factory=list)
    vectors: dict[str, dict[Modality, int]] = field(default_factory=dict)  # how many, by collection
    folder: str = ""  # The store's folder, which the paths of uploads are relative to. Format 1 has none.
    format: int = FORMAT


def read_state(server: Server, consistency: str) -> State | None:
    rows = server.query(RECORDS, "id in [0]", ["data"], timeout=QUICK_SECONDS, consistency_level=consistency)
    if not rows:
        return None
    fields = orjson.loads(rows[0]["data"])
    if fields["format"] > FORMAT:
        raise StoreError(f"The collections {server.prefix}* have format {fields['format']}. Upgrade Pincite.")
    return State(**fields)


def write_state(server: Server, state: State) -> None:
    data = orjson.dumps(state).decode()
    server.upsert(RECORDS, [{"id": 0, "document": -1, "version": 0, "data": data, "vector": NO_VECTOR}])


def record_of(database: Database, document_id: int) -> str:
    return packed(
        {
            table: [
                [[each.hex()] if isinstance(each, bytes) else each for each in row]
                for row in database.rows(f"SELECT * FROM {table} WHERE {which}")
            ]
            for table, which in _tables(document_id).items()
        }
    )


def pieces(document_id: int, version: int, record: str) -> Iterator[Row]:
    for number, start in enumerate(range(0, len(record), VARCHAR_BYTES)):
        yield {
            "id": version * PIECES + number,
            "document": document_id,
            "version": version,
            "data": record[start : start + VARCHAR_BYTES],
            "vector": NO_VECTOR,
        }


def apply(database: Database, rows: Iterable[Row]) -> None:
    """Puts records, in the order of their versions, into a copy of the catalog's tables."""
    records = {
        document_id: "".join(row["data"] for row in its_pieces)
        for (document_id, _), its_pieces in groupby(rows, itemgetter("document", "version"))
    }
    with database.transaction() as connection:
        for document_id, record in records.items():
            for (table, which), found in zip(_tables(document_id).items(), unpacked(record).values(), strict=True):
                connection.execute(f"DELETE FROM {table} WHERE {which}")
                for row in found:
                    values = [bytes.fromhex(each[0]) if isinstance(each, list) else each for each in row]
                    connection.execute(f"INSERT OR REPLACE INTO {table} VALUES ({', '.join('?' * len(row))})", values)


def _tables(document_id: int) -> dict[str, str]:
    if document_id == STORE:
        return _OF_THE_STORE
    return {"documents": f"id = {document_id:d}", "pages": f"document_id = {document_id:d}"}
