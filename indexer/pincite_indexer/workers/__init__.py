"""Where a run's slow work is done: on this machine (`local`), or on a Ray cluster (`cluster`)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

from pincite_gateway.types import DocumentVectors, Probes
from pincite_indexer.types import FileJob

Job = TypeVar("Job", bound=FileJob)
Result = TypeVar("Result")


class Workers(Protocol):
    def cores(self) -> int: ...

    def batches(self) -> int:
        """How many calls to `embed` keep the cores busy."""

    def run(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[tuple[Job, Result | str]]:
        """Each job with its result, as they finish. For one that took its worker down, a text says so."""

    def embed(self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes) -> DocumentVectors: ...
