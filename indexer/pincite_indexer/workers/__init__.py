"""Workers do the slow part of indexing, on this machine (`local`) or on a Ray cluster (`cluster`)."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from pincite_gateway.types import DocumentVectors, Probes
from pincite_indexer.types import FileJob


class Workers(Protocol):
    def cores(self) -> int: ...

    def batches(self) -> int:
        """Returns how many calls to `embed` must run at once to keep the cores busy."""

    def run[Job: FileJob, Result](
        self, work: Callable[[Job], Result], jobs: Iterable[Job], cores_each: int = 1
    ) -> Iterator[tuple[Job, Result | str]]:
        """Yields each job with its result as it finishes, or with the reason why its worker died.

        A job may be able to use `cores_each` cores. On a cluster it gets one all the same.
        """

    def embed(self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes) -> DocumentVectors: ...
