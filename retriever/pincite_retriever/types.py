"""A search, and what it finds."""

from dataclasses import dataclass, field, fields
from datetime import date
from numbers import Integral
from typing import Any, Literal, get_args

from pincite_gateway.arguments import check_type
from pincite_gateway.embedding.query import check_query
from pincite_gateway.errors import InvalidRequest
from pincite_gateway.settings import Section
from pincite_indexer.types import Passage, check_metadata
from pincite_retriever.fusion import RULES

Mode = Literal["hybrid", "vector", "keyword"]
MAX_HITS = 1000  # k and offset together
WEAK_COSINE = 0.25


@dataclass(frozen=True)
class SearchSettings(Section):
    picture_threshold: float = 0.26  # CLIP ViT-B/32 gives a fitting caption about 0.3, and any other about 0.2
    fusion: str = "score"

    def __post_init__(self) -> None:
        if self.fusion not in RULES:
            raise ValueError(f"there is no fusion rule {self.fusion!r}; use one of {', '.join(RULES)}")


@dataclass(frozen=True, kw_only=True)
class Filters:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 - over HTTP, a misspelt field is an error

    path: str | None = None  # a glob
    type: str | None = None  # extensions, such as "pdf,docx"
    after: date | None = None  # modified on or after this day
    before: date | None = None  # modified before it
    metadata: dict[str, str | int | float | bool] | None = None  # of added documents: each must be equal

    def check(self) -> None:
        check_type("path", self.path, str | None, "one glob, such as '*.pdf'")
        check_type("type", self.type, str | None, "one text, such as 'pdf,docx'")
        if self.metadata is not None:
            check_metadata(self.metadata)

    def filters(self) -> dict[str, Any]:
        """These fields alone, without those of the request that has them."""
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


@dataclass(frozen=True, slots=True)
class Standing:
    rank: int
    score: float


@dataclass(frozen=True)
class Hit(Passage):
    score: float
    explanation: dict[str, Standing]  # for each stage that ranked it


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    space: str | None  # the space whose vectors were searched, if any was
    coverage: float  # the share of the chunks that could be searched in the way that was asked for
    notes: list[str] = field(default_factory=list)  # whatever made the search less than complete

    @property
    def weak(self) -> bool:
        """Vector search always finds something. With no word in common and a low cosine, do not trust it."""
        stages = self.hits[0].explanation if self.hits and self.hits[0].text else {}
        if "keyword" in stages or "vector" not in stages:
            return False
        score = stages["vector"].score
        return score < WEAK_COSINE and (score >= 0 or "feedback" in stages)  # else it may be minus a distance
