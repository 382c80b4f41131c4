"""How long a server asks its caller to wait before trying again."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz


def retry_after(headers: Mapping[str, str]) -> float | None:
    """In seconds. `Retry-After` holds seconds or a date, and Azure and OpenAI add the finer `retry-after-ms`."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError, OverflowError):
            date = parsedate_tz(headers[name])
            seconds = mktime_tz(date) - time.time() if date else float(headers[name]) * unit
            if 0 < seconds < math.inf:
                return seconds
    return None
