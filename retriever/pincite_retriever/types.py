"""A search, and what it finds."""

from dataclasses import dataclass
from typing import Literal, get_args

from pincite_gateway.errors import InvalidRequest
from pincite_gateway.query import check_query
from pincite_gateway.settings import Section
from pincite_indexer.types import Passage

Mode = Literal["hybrid", "vector", "keyword"]
MAX_K = 1000


@dataclass(frozen=True)
class SearchSettings(Section):
    picture_threshold: float = (
        0.26  # CLIP ViT-B/32 gives a fitting caption about 0.3, and any other about 0.2
    )


@dataclass(frozen=True)
class SearchRequest:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012 - over HTTP, a misspelt field is an error

    query: str | None = None
    image: bytes | None = None
    k: int = 10
    mode: Mode = "hybrid"
    path: str | None = None
    space: str | None = None

    @property
    def content(self) -> str | bytes:
        return self.image or self.query or ""

    def check(self) -> None:
        if (self.query is None) == (self.image is None):
            raise InvalidRequest("Give a query or an image, and not both.", param="query")
        check_query(self.content, "query")
        if self.image and self.mode == "keyword":
            raise InvalidRequest("A picture has no keywords. Leave the mode out.", param="mode")
        if not 1 <= self.k <= MAX_K:
            raise InvalidRequest(f"k is {self.k}. It must be from 1 to {MAX_K}.", param="k")
        if self.mode not in get_args(Mode):
            raise InvalidRequest(
                f"There is no mode {self.mode!r}. Use {', '.join(get_args(Mode))}.", param="mode"
            )


@dataclass(frozen=True)
class Hit(Passage):
    score: float


@dataclass(frozen=True)
class SearchResult:
    hits: list[Hit]
    space: str | None  # the space whose vectors were searched, if any was
    coverage: float  # the share of the chunks that could be searched in the way that was asked for
    notes: list[str]  # whatever made the search less than complete
