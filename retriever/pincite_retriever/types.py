"""A search, and what it finds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields
from datetime import date
from numbers import Integral
from operator import attrgetter
from typing import Any, Literal, NamedTuple, get_args

from pincite_gateway.arguments import check_type
from pincite_gateway.embedding.query import check_query
from pincite_gateway.errors import InvalidRequest
from pincite_gateway.settings import Section
from pincite_indexer.metadata import Metadata
from pincite_indexer.types import Passage, Ranking
from pincite_retriever import notebook
from pincite_retriever.fusion import RULES
from pincite_retriever.metadata_filter import metadata_matcher

Mode = Literal["hybrid", "vector", "keyword"]
MAX_HITS = 1000  # This limits the sum of k and offset.


@dataclass(frozen=True)
class SearchSettings(Section):
    picture_threshold: float | None = None  # With None, each picture model has its own. See stages/pictures.py.
    fusion: str = "score"

    def __post_init__(self) -> None:
        if self.fusion not in RULES:
            raise ValueError(f"there is no fusion rule {self.fusion!r}; use one of {', '.join(RULES)}")


@dataclass(frozen=True, kw_only=True)
class Filters:
    """A document must pass every filter that is set. docs/searching.md says how each one matches."""

    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 - This makes a misspelt field an error over HTTP.

    path: str | None = None
    folder: str | None = None
    documents: Sequence[int] | None = None  # These are IDs, as in a hit's `document_id`.
    type: str | None = None
    after: date | None = None
    before: date | None = None
    metadata: dict[str, Any] | None = None  # Each key has a value, a list, or a range such as {"$gte": 2020}.

    def check(self) -> None:
        check_type("path", self.path, str | None, "one glob, such as '*.pdf'")
        check_type("folder", self.folder, str | None, "the path of a folder")
        for each in self.documents or () if isinstance(self.documents, list | tuple | None) else [None]:
            check_type("documents", each, Integral, "a list of IDs, such as a hit's `document_id`")
        check_type("type", self.type, str | None, "one text, such as 'pdf,docx'")
        if self.metadata is not None:
            metadata_matcher(self.metadata)  # Making the test raises if a condition means nothing.

    def filters(self) -> dict[str, Any]:
        """The filters as keyword arguments, to be passed on to another request."""
        return {each.name: getattr(self, each.name) for each in fields(Filters)}


@dataclass(frozen=True, kw_only=True)
class SearchRequest(Filters):
    query: str | None = None
    image: bytes | None = None
    k: int = 10
    offset: int = 0
    mode: Mode = "hybrid"
    space: str | None = None
    rerank: bool = False
    typing: bool = False  # If true, the last word may be unfinished, and is completed from the documents' words.
    pictures: bool = True  # If false, words find only passages, and the search does not wait for a picture model.

    @property
    def content(self) -> str | bytes:
        return self.image or self.query or ""

    def check(self) -> None:
        super().check()
        check_type("query", self.query, str | None, "a text")
        check_type("space", self.space, str | None, "the ID of a space")
        check_type("k", self.k, Integral, "a whole number")
        check_type("offset", self.offset, Integral, "a whole number")
        if (self.query is None) == (self.image is None):
            raise InvalidRequest("Give a query or an image, and not both.", param="query")
        check_query(self.content, "query")
        if self.mode not in get_args(Mode):
            raise InvalidRequest(f"There is no mode {self.mode!r}. Use {', '.join(get_args(Mode))}.", param="mode")
        if self.image and (self.mode == "keyword" or self.rerank):
            raise InvalidRequest("A picture has no words to match or rerank by. Leave that option out.", param="mode")
        if not 1 <= self.k <= MAX_HITS:
            raise InvalidRequest(f"k is {self.k}. It must be from 1 to {MAX_HITS}.", param="k")
        if not 0 <= self.offset <= MAX_HITS - self.k:
            raise InvalidRequest(f"With this k, offset must be from 0 to {MAX_HITS - self.k}.", param="offset")


class Retrieved(NamedTuple):
    keyword: Ranking
    vector: Ranking
    ranking: Ranking  # This is the fusion of the other two, or the only one that the mode asks for.


class Candidate(NamedTuple):
    """A chunk in the later stages of a search, which know more of it than a score."""

    chunk_id: int
    score: float
    keyword_score: float | None = None  # Each of these three is None if that stage did not score the chunk.
    vector_score: float | None = None
    rerank_score: float | None = None
    literals: int = 0  # How many of the query's quoted phrases it holds.
    is_named: bool = False  # Whether the query names its document, among others that look alike.

    @property
    def tier(self) -> tuple[int, bool]:
        """A candidate in a higher tier comes first, whatever the scores are."""
        return self.literals, self.is_named


def in_order(candidates: Iterable[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=attrgetter("tier", "score"), reverse=True)


@dataclass(frozen=True, slots=True)
class Standing:
    rank: int
    score: float


@dataclass(frozen=True)
class CitedPassage(Passage):
    name: str  # The shortest tail of its path that tells its document from all others in the store.
    metadata: Metadata  # Its document's metadata.
    digest: str | None  # The SHA-256 of its document, as that was when it was indexed.

    @property
    def citation(self) -> str:
        """The passage's document and place, such as "handbook.pdf, page 3" or "2023/report.pdf, page 5 (printed 1)"."""
        return f"{self.name}, {self.printed_place}"


@dataclass(frozen=True)
class Hit(CitedPassage):
    score: float
    rerank_score: float | None  # The reranker's logit, if it read this passage. Above 0, it probably answers.
    explanation: dict[str, Standing]  # Its standing at each stage that scored it.

    def _repr_html_(self) -> str:
        return notebook.passage(self, self.digest, self.citation, self.boxes)


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    space: str | None  # The space whose vectors were searched, if there was one.
    coverage: float  # The share of the chunks that could be searched in the way that was asked for.
    notes: list[str] = field(default_factory=list)  # Whatever made the search less than complete, or changed it.
    weak: bool = False  # Whether the best hit shares no word with the query, and is not near in meaning either.
    corrected: str | None = None  # The query as it was searched for, if a word of it was corrected or completed.

    def _repr_html_(self) -> str:
        """A notebook draws the result with this method."""
        return notebook.together(None if self.hits else "No passage matches.", self.notes, self.hits)
