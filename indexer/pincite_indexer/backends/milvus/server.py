"""The client for one store's collections on a Milvus server. It turns each of Milvus's errors into `IndexDown`."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import Any
from urllib.parse import urlsplit

import grpc
from pymilvus import MilvusClient, MilvusException

from pincite_gateway.errors import IndexDown
from pincite_gateway.providers.failures import scrubbed
from pincite_gateway.system.network import is_this_machine

Row = dict[str, Any]

# The client retries until its timeout, so a search takes QUICK_SECONDS to report that Milvus is down.
QUICK_SECONDS, USUAL_SECONDS, SLOW_SECONDS = 5, 30, 120
ROWS_AT_ONCE = 250  # A row has up to three full VARCHARs, so this keeps a call under Milvus's limit of 64 MB.
# By default the client pings every ten seconds, and a server with gRPC's default settings disconnects it for that.
_GRPC = {
    "grpc.keepalive_permit_without_calls": False,
    "grpc.keepalive_time_ms": 360_000,
    "grpc.use_local_subchannel_pool": 1,
}
_UNREACHABLE = re.compile(r"UNAVAILABLE|DEADLINE|Fail connecting|Retry timeout")

logging.getLogger("pymilvus").setLevel(logging.CRITICAL)  # Otherwise it logs a traceback for each error that it raises.


class Server:
    def __init__(self, url: str, token: str, prefix: str) -> None:
        self.prefix = f"{prefix}__"
        self._url, self._token = url, token
        self._client: MilvusClient | None = None
        self._loaded: set[str] = set()

    def names(self) -> list[str]:
        """This store's collections, without their prefix."""
        found = self._call(lambda client: client.list_collections(timeout=QUICK_SECONDS))
        return [name.removeprefix(self.prefix) for name in found if name.startswith(self.prefix)]

    def has_loaded(self, name: str) -> bool:
        return name in self._loaded

    def create(self, name: str, schema: Any, index: Any) -> None:
        """Create a collection if it is missing. Without `sync=False`, the client waits 0.5 s for the empty index."""
        if name not in self.names():
            self._on(name, "create_collection", schema=schema, consistency_level="Session")
        if not self._on(name, "list_indexes"):
            self._on(name, "create_index", index_params=index, sync=False)

    def drop(self, name: str) -> None:
        self._on(name, "drop_collection")
        self._loaded.discard(name)

    def upsert(self, name: str, rows: Sequence[Row]) -> None:
        for batch in batched(rows, ROWS_AT_ONCE):
            self._on(name, "upsert", data=list(batch))

    def delete(self, name: str, where: str) -> None:
        self._on(self._load(name), "delete", filter=where, consistency_level="Strong")

    def flush(self, name: str) -> None:
        self._on(name, "flush", timeout=SLOW_SECONDS)

    def compact(self, name: str) -> None:
        self._on(name, "compact", timeout=SLOW_SECONDS)

    def query(self, name: str, where: str, fields: list[str], **options: Any) -> list[Row]:
        return list(self._on(self._load(name), "query", filter=where, output_fields=fields, **options))

    def get(self, name: str, ids: Sequence[int], field: str) -> list[Row]:
        """One field of the rows with these IDs, in the order given."""
        batches = map(list, batched(ids, 1000))
        found = {row["id"]: row for batch in batches for row in self.query(name, f"id in {batch}", ["id", field])}
        return [found[each] for each in ids if each in found]

    def scan(self, name: str, where: str, fields: list[str]) -> Iterator[Row]:
        """Yield any number of rows in the order of their IDs. It sees every write that has been acknowledged."""
        options = {"filter": where, "output_fields": fields, "batch_size": 1000, "consistency_level": "Strong"}
        pages = self._on(self._load(name), "query_iterator", **options)
        while rows := self._call(lambda _: pages.next()):
            yield from rows
        pages.close()

    def search(self, name: str, query: object, k: int, where: str, fields: list[str]) -> list[Any]:
        options = {"anns_field": "vector", "limit": k, "filter": where, "output_fields": fields}
        return list(self._on(self._load(name), "search", data=[query], **options)[0])

    def close(self) -> None:
        client, self._client, self._loaded = self._client, None, set()
        if client:
            client.close()

    def _connect(self) -> MilvusClient:
        """The connection is not shared with other stores, so that closing one leaves the rest connected."""
        # Left alone, gRPC goes through `http_proxy` even to a server on this machine.
        options = _GRPC | {"grpc.enable_http_proxy": int(not is_this_machine(urlsplit(self._url).hostname or ""))}
        return MilvusClient(self._url, token=self._token, timeout=QUICK_SECONDS, dedicated=True, grpc_options=options)

    def _load(self, name: str) -> str:
        if name not in self._loaded:
            self._on(name, "load_collection", timeout=SLOW_SECONDS)
            self._loaded.add(name)
        return name

    def _on(self, name: str, method: str, **arguments: Any) -> Any:
        options = {"timeout": USUAL_SECONDS, **arguments}
        return self._call(lambda client: getattr(client, method)(self.prefix + name, **options))

    def _call[Result](self, work: Callable[[Any], Result], *, again: bool = True) -> Result:
        try:
            self._client = self._client or self._connect()
            return work(self._client)
        except (MilvusException, grpc.RpcError, ValueError) as error:
            unreachable = _UNREACHABLE.search(str(error))
            if (
                again and not unreachable
            ):  # A read can collide with a write, and every call is idempotent, so retry once.
                return self._call(work, again=False)
            self._loaded = set()  # A server that has restarted may have unloaded the collections.
            # The message leaves out the server's address, which a user who is searching should not see.
            cause = "it does not answer" if unreachable else scrubbed(getattr(error, "message", error), []).rstrip(".")
            raise IndexDown(
                f"Milvus cannot be used: {cause}. Check that it is running, and milvus.url and its token."
            ) from error
