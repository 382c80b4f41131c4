"""Works off the backlog: embeds each chunk that has no vector yet. This is the slow half of indexing."""

import logging
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, takewhile
from typing import Any

from pincite_gateway.errors import InvalidRequest, PinciteError, ProviderDown, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import DocumentVectors, Probes
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.embedding.backoff import Backoff
from pincite_indexer.embedding.compatibility import check
from pincite_indexer.embedding.condensing import as_recorded, condense, is_condensed
from pincite_indexer.progress import Progress, counted
from pincite_indexer.workers import Workers
from pincite_indexer.workers.concurrency import in_threads, with_periodic_task

log = logging.getLogger("pincite")

BATCH_SIZE = 32
MAX_REFUSALS = 20  # After this many refused inputs, the model is taken to be at fault.


@dataclass
class Backlog:
    catalog: Catalog
    publish: Callable[[], object]  # This makes the vectors that are stored so far searchable.
    gateway: Gateway
    workers: Workers
    progress: Progress
    retry_seconds: float
    embedded: int = 0
    waiting: dict[str, str] = field(default_factory=dict)  # For each space left unfinished, this gives the reason.

    def fill(self, lanes: list[Lane]) -> None:
        """Fills each lane. If a space's model is unavailable, its chunks stay in the backlog and the others go on."""
        for lane in lanes:
            try:
                if lane.space_id not in self.waiting:
                    self._fill(lane)
            except Unavailable as error:
                self.waiting[lane.space_id] = str(error)
                log.warning("Space %s waits in the backlog until the next run. %s", lane.space_id, error)

    def _fill(self, lane: Lane) -> None:
        """Each batch is stored as soon as it is embedded, so a run that is stopped loses little work."""
        spaces, embeddings = self.catalog.spaces, self.catalog.embeddings
        embeddings.reuse(lane)
        if not (owed := embeddings.count_owed(lane)):
            return
        noun = "chunk" if lane.modality == "text" else "picture"
        advance = self.progress(f"Embedding {counted(owed, noun)} with {lane.space_id}", owed)

        space, backoff = spaces.all()[lane.space_id], Backoff(self.retry_seconds)
        if not (probes := spaces.probes(space)):
            probes = backoff.call(lambda: self.gateway.probe(space.id, {}))
            spaces.keep_probes(probes)
        sender = _Sender(self.gateway, self.workers, space.id, probes, backoff)
        batches: Iterable[dict[bytes, Any]] = takewhile(
            lambda _: not sender.has_stopped(), embeddings.owed(lane, BATCH_SIZE)
        )
        if lane.modality == "text" and is_condensed(space):
            batches = ({key: condense(str(text)) for key, text in batch.items()} for batch in batches)
        results = chain.from_iterable(in_threads(sender.embed, batches, self.workers.batches()))
        try:
            for hashes, vectors in with_periodic_task(results, self.publish):
                used = as_recorded(vectors.space, space)
                check(space, used, used.embedder("document", lane.modality), "document")
                advance(embeddings.store(lane, hashes, vectors.matrix))
                self.embedded += len(hashes)
        finally:
            backoff.cancel()  # After Ctrl-C, a thread that is sleeping between retries would delay the exit.
        if sender.failures:
            raise sender.failures[0]
        if sender.refusals:
            raise Unavailable(f"Its model refused some of the chunks. {sender.refusals[0]}")


@dataclass
class _Sender:
    """Sends batches to a model. It collects errors instead of raising them, so that other batches are still stored."""

    gateway: Gateway
    workers: Workers
    space_id: str
    probes: Probes
    backoff: Backoff
    failures: list[PinciteError] = field(default_factory=list)
    refusals: list[PinciteError] = field(default_factory=list)

    def has_stopped(self) -> bool:
        return bool(self.failures) or len(self.refusals) >= MAX_REFUSALS

    def embed(self, batch: dict[bytes, Any], *, retry: bool = True) -> list[tuple[list[bytes], DocumentVectors]]:
        """Embeds contents that are keyed by hash. A refused batch is bisected, so that only the bad input is lost."""
        hashes, send = list(batch), partial(self.workers.embed, self.space_id, list(batch.values()), self.probes)
        try:
            return [(hashes, self.backoff.call(send) if retry else send())]
        except PinciteError as error:
            if not self._is_input_at_fault(error):
                self.failures.append(error)
            elif len(batch) == 1:
                self.refusals.append(error)
            else:
                retry = isinstance(error, InvalidRequest)  # A 5xx error has already been retried until the deadline.
                halves = ({key: batch[key] for key in hashes[side::2]} for side in (0, 1))
                return [result for half in halves if not self.has_stopped() for result in self.embed(half, retry=retry)]
            return []

    def _is_input_at_fault(self, error: PinciteError) -> bool:
        """Some servers answer a bad input with a 500. If the server still embeds the probes, the input was bad."""
        if isinstance(error, ProviderDown) and error.status == 502 and not error.retry_after and self.probes:
            with suppress(PinciteError):
                return bool(self.gateway.probe(self.space_id, self.probes))
        return isinstance(error, InvalidRequest)
