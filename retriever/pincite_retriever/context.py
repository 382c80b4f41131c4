"""What every stage of one search is given. No stage leaves anything here for another to read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from pincite_gateway.gateway import Gateway
from pincite_indexer.backends import IndexReader, KeywordReader
from pincite_indexer.backends.summary import Summary
from pincite_indexer.keywords import Keyword
from pincite_indexer.types import Passage, Scope
from pincite_retriever.trace import Trace
from pincite_retriever.types import SearchRequest, SearchSettings


class Focus(NamedTuple):
    """Documents that a query names, which are searched apart from any others that it names."""

    scope: Scope | None
    weight: float


class Steering(NamedTuple):
    names: list[str]
    spent: list[str]  # These names have done their work once the documents are chosen.
    topic: str  # The topic is the query without those names.
    focuses: list[Focus]  # There are none if the names fit every document.
    named: frozenset[int]  # These documents have one of the names, whatever their year.


@dataclass(frozen=True)
class Context:
    request: SearchRequest
    settings: SearchSettings
    gateway: Gateway
    reader: IndexReader
    summary: Summary  # It is read once, so a search stays in one space even if the store switches meanwhile.
    scope: Scope | None
    trace: Trace
    query: str  # This is the request's query, with its spelling corrected.
    steering: Steering | None = None  # This and the keywords are set once the query has been understood.
    keywords: Sequence[Keyword] = ()
    _index: list[KeywordReader] = field(default_factory=list)  # Every copy of this context shares these two.
    _passages: dict[int, Passage] = field(default_factory=dict)

    @property
    def topic(self) -> str:
        return self.steering.topic if self.steering else self.query

    @property
    def index(self) -> KeywordReader:
        """The keyword index. A search by vectors alone never opens it."""
        if not self._index:
            self._index.append(self.reader.keywords())
        return self._index[0]

    @property
    def languages(self) -> tuple[str, ...]:
        return self.index.languages or ("en",)

    def passages(self, chunk_ids: Iterable[int]) -> list[Passage]:
        """The reader's passages, each fetched once however many stages look at it."""
        wanted = list(chunk_ids)
        if missing := [chunk_id for chunk_id in wanted if chunk_id not in self._passages]:
            self._passages.update({passage.chunk_id: passage for passage in self.reader.passages(missing)})
        return [self._passages[chunk_id] for chunk_id in wanted if chunk_id in self._passages]
