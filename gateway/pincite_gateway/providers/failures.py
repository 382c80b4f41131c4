"""Errors that any provider can raise, and the scrubbing that keeps secrets out of their messages."""

import re
from collections.abc import Iterable

from pincite_gateway.errors import InvalidRequest, ProviderDown, ProviderFault
from pincite_gateway.providers import Method

MAX_EVENT_BYTES = 2**20
_ADDRESS = re.compile(r"\w+://\S+|\b\d{1,3}(?:\.\d{1,3}){3}(?::\d+)?|\bsk-[\w*.-]{6,}|(?<=Bearer )\S+")


def scrubbed(message: object, secrets: Iterable[str | None]) -> str:
    """Hide the keys and addresses in a provider's error message, which often quotes them."""
    text = str(message)[:4000]
    for secret in filter(None, secrets):
        text = text.replace(secret, "[hidden]")
    return " ".join(_ADDRESS.sub("[hidden]", text).split())[:500]


def rate_limited(message: str, retry_after: float | None = None) -> ProviderDown:
    return ProviderDown(message, status=429, code="provider_rate_limited", retry_after=retry_after)


def timed_out() -> ProviderDown:
    return ProviderDown("The provider did not answer in time. Try again, or raise timeout_seconds.")


def too_large(method: Method) -> ProviderFault:
    if method == "chat":
        return ProviderFault("The provider's reply is too large to be a chat reply.", code="chat_response_too_large")
    return ProviderFault(
        "The reply is larger than policy.max_embedding_response_bytes. Send fewer inputs, or raise it.",
        code="embedding_response_too_large",
    )


def unsupported(method: Method) -> InvalidRequest:
    message = f"This model's provider does not offer {method}. Choose another model."
    return InvalidRequest(message, code=f"{method}_not_supported", param="model")
