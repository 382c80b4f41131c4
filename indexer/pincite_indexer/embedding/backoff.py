"""Waits out a provider that is down or rate-limiting, with growing pauses, up to a deadline."""

import logging
import random
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from pincite_gateway.errors import ProviderDown

log = logging.getLogger("pincite")
Result = TypeVar("Result")

FIRST_PAUSE, LONGEST_PAUSE = 0.25, 15.0
# A quota that is counted by the minute asks for a pause as long as the default deadline, and the batches in flight
# then compete for the next minute's share. So this many pauses that a provider asks for may run past the deadline.
ASKED_PAUSES = 3


class Patience:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._over = threading.Event()
        self._warned = False

    def call(self, work: Callable[[], Result]) -> Result:
        deadline, pause, asked = None, FIRST_PAUSE, 0
        while True:
            try:
                return work()
            except ProviderDown as error:
                deadline = deadline or time.monotonic() + self._seconds
                wait = error.retry_after or pause * random.uniform(0.5, 1)  # jitter keeps the batches out of step
                asked += bool(error.retry_after)
                if error.retry_after and wait > self._seconds:
                    log.warning("The provider asks for a pause of %.0f seconds. Raise policy.retry_seconds.", wait)
                    raise
                if time.monotonic() + wait > deadline and not (error.retry_after and asked <= ASKED_PAUSES):
                    raise
                if not self._warned:
                    log.warning("%s Trying again for up to %g seconds (policy.retry_seconds).", error, self._seconds)
                self._warned = True
                if self._over.wait(wait):
                    raise
                pause = min(2 * pause, LONGEST_PAUSE)

    def give_up(self) -> None:
        self._over.set()
