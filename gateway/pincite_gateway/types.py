"""The gateway's types. Vectors always come with their space, so that an index can refuse those of another."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import orjson

from pincite_gateway.errors import InvalidRequest

if TYPE_CHECKING:  # Reading files and keyword search do not need NumPy, so they start sooner without it.
    import numpy as np
    from numpy.typing import NDArray

type Matrix = NDArray[np.float32]  # The shape is (inputs, dimension).
Probes = Mapping[str, bytes]  # This maps a remote embedder's fingerprint to its float32 probe vectors.
Modality = Literal["text", "image"]
Role = Literal["query", "document"]
Metric = Literal["cosine", "dot", "l2"]
Normalization = Literal["l2", "none"]

DOCUMENT_EMBEDDING_MODALITIES: tuple[Modality, ...] = ("text", "image")
Message = dict[str, Any]  # It has a role and a content, which is a text or a list of text and image_url parts.


@dataclass(frozen=True)
class EmbedderConfig:
    """An embedder is a model with its preprocessing. The fingerprint is a hash of all that affects its vectors."""

    id: str
    roles: tuple[Role, ...]
    modalities: tuple[Modality, ...]
    model: str
    revision: str | None
    preprocessing: dict[str, Any] = field(hash=False)
    fingerprint: str
    languages: tuple[str, ...] = ()  # This is empty for a multilingual model.

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> EmbedderConfig:
        tuples: dict[str, Any] = {key: tuple(data[key]) for key in ("roles", "modalities", "languages")}
        return cls(**data | tuples)


@dataclass(frozen=True)
class EmbeddingSpace:
    """A space is a set of vectors that can be compared with each other."""

    id: str
    version: int
    dimension: int
    metric: Metric
    normalization: Normalization
    embedders: tuple[EmbedderConfig, ...]
    document_lane: Modality | None = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "document_lane", next(iter(self.lanes), None))

    @property
    def lanes(self) -> list[Modality]:
        """A lane is a modality in which this space embeds documents."""
        return [lane for lane in DOCUMENT_EMBEDDING_MODALITIES if self.embedders_for("document", lane)]

    def embedders_for(self, role: Role, modality: Modality) -> list[EmbedderConfig]:
        return [each for each in self.embedders if role in each.roles and modality in each.modalities]

    def embedder(self, role: Role, modality: Modality) -> EmbedderConfig:
        """Return the embedder for this role and modality. Raise `InvalidRequest` unless there is exactly one."""
        found = self.embedders_for(role, modality)
        if not found:
            raise InvalidRequest(
                f"Space {self.id!r} has no {role} embedder for {modality} input. Choose another space.",
                code="no_embedder",
            )
        if len(found) > 1:
            raise InvalidRequest(
                f"Space {self.id!r} has {len(found)} {role} embedders for {modality} input "
                f"({', '.join(each.id for each in found)}). Keep one in its settings.",
                code="ambiguous_embedder",
            )
        return found[0]

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> EmbeddingSpace:
        embedders = tuple(map(EmbedderConfig.from_json, data["embedders"]))
        return cls(data["id"], data["version"], data["dimension"], data["metric"], data["normalization"], embedders)


@dataclass(frozen=True)
class EmbedRequest:
    """The `input` is the query to embed: a text, or the bytes of an image file."""

    request_id: str
    space_id: str
    input: str | bytes


@dataclass(frozen=True)
class Vector:
    embedder_id: str
    values: list[float]


@dataclass(frozen=True)
class EmbedResult:
    request_id: str
    space: EmbeddingSpace
    embedder: EmbedderConfig
    vectors: tuple[Vector, ...]


@dataclass(frozen=True)
class DocumentVectors:
    space: EmbeddingSpace
    embedder: EmbedderConfig
    matrix: Matrix


def modality_of(content: str | bytes) -> Modality:
    return "text" if isinstance(content, str) else "image"


def fingerprint(**facts: object) -> str:
    """Return a short hash of the facts, which is the same on every machine."""
    return hashlib.sha256(orjson.dumps(facts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


@dataclass(frozen=True)
class Extract:
    """The words of a passage that a reader takes for the answer, as offsets in that passage."""

    start: int
    end: int
    margin: float  # This is by how much their logit exceeds that of "no answer". Below 0, the reader would decline.


@dataclass(frozen=True)
class Relevance:
    """Each score is a reranker's logit: a passage above 0 more likely answers the query than not."""

    scores: list[float]
    languages: tuple[str, ...]  # This is empty for a multilingual reranker.
