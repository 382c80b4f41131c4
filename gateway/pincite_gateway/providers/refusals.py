"""Turns an OpenAI-compatible server's refusal into the error that says whose fault it is, and whether to retry."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import orjson

from pincite_gateway.errors import InputRefused, PinciteError, ProviderDown, ProviderFault
from pincite_gateway.providers.failures import rate_limited, scrubbed

# Gemini refuses a key with a 400, where other providers send a 401.
_BAD_KEY = re.compile(rb'"reason":\s*"API_KEY_|"message":\s*"API [Kk]ey (?:expired|not valid|not found)')


def refusal(status: int, content: bytes, headers: Mapping[str, str], secrets: Sequence[str]) -> PinciteError:
    body: Any = content.decode(errors="replace")
    with suppress(ValueError):
        body = orjson.loads(content)
    message = message_in(body, secrets)
    if status == 429:
        return rate_limited(f"The provider is rate-limiting: {message}", retry_after(headers))
    if status in (401, 403) or (status == 400 and _BAD_KEY.search(content)):
        return ProviderFault(
            f"The provider refused the gateway's key ({status}). Check api_key_env, and that the key has not expired.",
            code="provider_authentication_failed",
        )
    if status in (400, 413, 422):
        return InputRefused(f"The provider refused the request: {message}", status=status)
    message = f"The provider answered {status}: {message}"
    if status >= 500:
        return ProviderDown(message, retry_after=retry_after(headers))
    return ProviderFault(f"{message} Check its base_url and model.", code="provider_rejected")


def check_success(reply: Any, headers: Mapping[str, str], secrets: Sequence[str]) -> None:
    """OpenRouter sends its 200 before the model has answered, so a failure's real status is the error's `code`."""
    if isinstance(error := error_in(reply), dict) and re.fullmatch("[45][0-9][0-9]", str(error.get("code"))):
        raise refusal(int(error["code"]), orjson.dumps(error), headers, secrets)


def message_in(body: Any, secrets: Sequence[str]) -> str:
    if isinstance(body, list) and len(body) == 1:  # Gemini wraps its error in a list.
        [body] = body
    for key in ("error", "detail", "message"):
        body = body.get(key, body) if isinstance(body, dict) else body
    return scrubbed(body, secrets)


def error_in(reply: Any) -> Any:
    choices = reply.get("choices") if isinstance(reply, dict) else None
    places = [reply, *(choices if isinstance(choices, list) else [])]
    return next((place["error"] for place in places if isinstance(place, dict) and place.get("error")), None)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait. `Retry-After` holds seconds or a date; Azure and OpenAI add `retry-after-ms`."""
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError, OverflowError):
            date = parsedate_tz(headers[name])
            seconds = mktime_tz(date) - time.time() if date else float(headers[name]) * unit
            if 0 < seconds < math.inf:
                return seconds
    return None
