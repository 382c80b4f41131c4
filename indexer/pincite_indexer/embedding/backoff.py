"""Retries a provider that is down or rate-limiting, with exponential backoff, up to a deadline."""

import logging
import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from typing import Any

from tenacity import RetryCallState, Retrying, retry_if_exception_type, wait_random_exponential

from pincite_gateway.errors import ProviderDown

log = logging.getLogger("pincite")

# A per-minute quota asks for a pause (Retry-After) as long as the default deadline, and a batch may then lose the
# race for the next minute's quota. So this many requested pauses may run past the deadline.
REQUESTED_PAUSES = 3
_with_jitter = wait_random_exponential(0.25, min=0.125, max=15)


class Backoff:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._cancelled, self._warned = seconds, threading.Event(), False

    def call[Result](self, work: Callable[[], Result]) -> Result:
        """Returns the result of `work`, retrying on `ProviderDown`. The deadline counts from the first failure."""
        deadline, requested = math.inf, 0

        def should_stop(state: RetryCallState) -> bool:
            nonlocal deadline, requested
            deadline = min(deadline, time.monotonic() + self._seconds)
            if pause := _error(state).retry_after:
                if pause > self._seconds:
                    log.warning("The provider asks for a pause of %.0f seconds. Raise policy.retry_seconds.", pause)
                    return True
                if (requested := requested + 1) <= REQUESTED_PAUSES:
                    return False
            return time.monotonic() + state.upcoming_sleep > deadline

        return Retrying(
            retry=retry_if_exception_type(ProviderDown),
            wait=lambda state: _error(state).retry_after or _with_jitter(state),
            stop=should_stop,
            before_sleep=self._warn_once,
            sleep=self._sleep,
            reraise=True,
        )(work)

    def cancel(self) -> None:
        self._cancelled.set()

    def _sleep(self, seconds: float) -> None:
        if self._cancelled.wait(seconds):
            raise CancelledError

    def _warn_once(self, state: RetryCallState) -> None:
        if not self._warned:
            log.warning("%s Trying again for up to %g seconds (policy.retry_seconds).", _error(state), self._seconds)
        self._warned = True


def _error(state: RetryCallState) -> Any:
    return state.outcome and state.outcome.exception()
