"""Turns an OpenAI-compatible server's refusal into the error that says whose fault it is, and whether to retry."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import orjson

from pincite_gateway.errors import InputRefused, PinciteError, ProviderDown, ProviderFault
from pincite_gateway.providers.failures import scrubbed
from pincite_gateway.providers.retry_after import retry_after

_INPUT_REFUSED = {400, 413, 422}
# Gemini refuses a key with a 400, where others send a 401.
_BAD_KEY = re.compile(rb'"reason":\s*"API_KEY_|"message":\s*"API [Kk]ey (?:expired|not valid|not found)')


class Refusals:
    def __init__(self, secrets: Sequence[str | None]) -> None:
        self._secrets = secrets

    def of(self, status: int, content: bytes, headers: Mapping[str, str]) -> PinciteError:
        body: Any = content.decode(errors="replace")
        with suppress(ValueError):
            body = orjson.loads(content)
        message, wait = self.message(body), retry_after(headers)
        if status == 429:
            return ProviderDown(
                f"The provider is rate-limiting: {message}", status=429, code="provider_rate_limited", retry_after=wait
            )
        if status >= 500:
            return ProviderDown(f"The provider answered {status}: {message}", retry_after=wait)
        if status in (401, 403) or (status == 400 and _BAD_KEY.search(content)):
            return ProviderFault(
                f"The provider refused the gateway's key ({status}). Check api_key_env, and that the key has not "
                "expired.",
                code="provider_authentication_failed",
            )
        if status in _INPUT_REFUSED:
            return InputRefused(f"The provider refused the request: {message}", status=status)
        return ProviderFault(
            f"The provider answered {status}: {message} Check its base_url and model.", code="provider_rejected"
        )

    def check_success(self, reply: Any, headers: Mapping[str, str]) -> None:
        """OpenRouter sends its 200 before the model has answered, so a failure's real status is the error's `code`."""
        if isinstance(error := error_in(reply), dict) and re.fullmatch("[45][0-9][0-9]", str(error.get("code"))):
            raise self.of(int(error["code"]), orjson.dumps(error), headers)

    def message(self, body: Any) -> str:
        if isinstance(body, list) and len(body) == 1:  # Gemini wraps its error in a list
            [body] = body
        for key in ("error", "detail", "message"):
            body = body.get(key, body) if isinstance(body, dict) else body
        return scrubbed(body, self._secrets)


def error_in(reply: Any) -> Any:
    """The error that a reply or a stream's event holds, at its top or in one of its choices."""
    choices = reply.get("choices") if isinstance(reply, dict) else None
    places = [reply, *(choices if isinstance(choices, list) else [])]
    return next((place["error"] for place in places if isinstance(place, dict) and place.get("error")), None)
