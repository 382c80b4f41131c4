"""The slow half of indexing: gives a vector to each chunk that is owed one."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

from pincite_gateway.errors import InvalidRequest, PinciteError, ProviderDown, Unavailable
from pincite_gateway.gateway import Gateway
from pincite_gateway.types import DocumentVectors, EmbeddingSpace, Probes
from pincite_indexer.catalog import Catalog
from pincite_indexer.catalog.embeddings import Lane
from pincite_indexer.embedding.backoff import Patience
from pincite_indexer.embedding.compatibility import check
from pincite_indexer.progress import Progress, counted
from pincite_indexer.workers import Workers
from pincite_indexer.workers.concurrency import in_flight, with_periodic_task

log = logging.getLogger("pincite")

BATCH_SIZE = 32
MAX_REFUSED = 20  # past this, the fault is not in the inputs

Batch = dict[bytes, Any]  # content by hash


class Backlog:
    def __init__(
        self,
        catalog: Catalog,
        publish: Callable[[], object],
        gateway: Gateway,
        workers: Workers,
        progress: Progress,
        retry_seconds: float,
    ) -> None:
        self._publish, self._workers = publish, workers
        self._catalog, self._gateway, self._progress = catalog, gateway, progress
        self._retry_seconds = retry_seconds
        self.embedded = 0  # inputs that a model was given
        self.waiting: dict[str, str] = {}  # space: why

    def fill(self, lanes: list[Lane]) -> None:
        """A space whose model cannot be had holds nothing else up: its chunks simply stay owed."""
        for lane in lanes:
            try:
                if lane.space_id not in self.waiting:
                    self._fill(self._catalog.spaces.all()[lane.space_id], lane)
            except Unavailable as error:
                self.waiting[lane.space_id] = str(error)
                log.warning("Space %s waits in the backlog until the next run. %s", lane.space_id, error)

    def _fill(self, record: EmbeddingSpace, lane: Lane) -> None:
        """Each batch is committed as it comes, so a run that is stopped loses little."""
        embeddings = self._catalog.embeddings
        embeddings.reuse(lane)
        if not (owed := embeddings.count_owed(lane)):
            return
        advance = self._progress(
            f"Embedding {counted(owed, 'chunk' if lane.modality == 'text' else 'picture')} with {lane.space_id}", owed
        )
        patience = Patience(self._retry_seconds)
        if not (probes := self._catalog.spaces.probes(record)):
            probes = patience.call(lambda: self._gateway.probe(record.id, {}))
            self._catalog.spaces.keep_probes(probes)
        failures: list[PinciteError] = []
        refusals: list[PinciteError] = []

        def going(_: object = None) -> bool:
            return not failures and len(refusals) < MAX_REFUSED

        def embed(batch: Batch, *, patient: bool = True) -> list[tuple[list[bytes], DocumentVectors]]:
            hashes, call = (
                list(batch),
                partial(self._workers.embed, record.id, list(batch.values()), probes),
            )
            try:
                return [(hashes, patience.call(call) if patient else call())]
            except PinciteError as error:
                if not self._is_about_the_input(error, record, probes):
                    failures.append(error)
                elif len(batch) == 1:
                    refusals.append(error)
                else:  # one input that the model cannot take must not hold back the others
                    halves = takewhile(going, ({key: batch[key] for key in hashes[side::2]} for side in (0, 1)))
                    patient = isinstance(error, InvalidRequest)
                    return [result for half in halves for result in embed(half, patient=patient)]
                return []

        threads = ThreadPoolExecutor(limit := self._workers.batches())
        batches = takewhile(going, embeddings.owed(lane, BATCH_SIZE))
        try:
            for results in with_periodic_task(in_flight(threads, embed, batches, limit), self._publish):
                for hashes, result in results:
                    check(record, result.space, result.embedder, "document")
                    advance(embeddings.store(lane, hashes, result.matrix))
                    self.embedded += len(hashes)
        finally:  # after Ctrl-C, wait neither for a pause to end nor for a slow provider
            patience.give_up()
            threads.shutdown(wait=False)
        if failures:
            raise failures[0]
        if refusals:
            raise Unavailable(f"Its model refused some of the chunks. {refusals[0]}")

    def _is_about_the_input(self, error: PinciteError, record: EmbeddingSpace, probes: Probes) -> bool:
        """Some servers answer 500 to an input that they cannot take. If the probes still go through, it was that."""
        if isinstance(error, ProviderDown) and error.status == 502 and not error.retry_after and probes:
            with suppress(PinciteError):
                return bool(self._gateway.probe(record.id, probes))
        return isinstance(error, InvalidRequest)
