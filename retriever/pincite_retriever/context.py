"""What every stage of one search is given. No stage leaves anything here for another to read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pincite_gateway.gateway import Gateway
from pincite_indexer.backends import IndexReader
from pincite_indexer.backends.summary import Summary
from pincite_indexer.types import Passage, Scope
from pincite_retriever.trace import Trace
from pincite_retriever.types import SearchRequest, SearchSettings


@dataclass(frozen=True)
class Context:
    request: SearchRequest
    settings: SearchSettings
    gateway: Gateway
    reader: IndexReader
    summary: Summary  # It is read once, so a search stays in one space even if the store switches meanwhile.
    scope: Scope | None
    trace: Trace
    _passages: dict[int, Passage] = field(default_factory=dict)

    @property
    def query(self) -> str:
        return self.request.query or ""

    def passages(self, chunk_ids: Iterable[int]) -> list[Passage]:
        """The reader's passages, each fetched once however many stages look at it."""
        wanted = list(chunk_ids)
        if missing := [chunk_id for chunk_id in wanted if chunk_id not in self._passages]:
            self._passages.update({passage.chunk_id: passage for passage in self.reader.passages(missing)})
        return [self._passages[chunk_id] for chunk_id in wanted if chunk_id in self._passages]
