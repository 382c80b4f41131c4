"""Chooses each stage's implementation from the settings."""

import os
from pathlib import Path

from pincite.settings import Settings
from pincite_gateway.gateway import Gateway
from pincite_gateway.in_process import InProcessGateway


def connect(settings: Settings, store: Path | None = None) -> Gateway:
    urls = os.environ.get("PINCITE_GATEWAY_URL") or settings.gateway.url
    if not urls:
        return InProcessGateway(settings, store)
    from pincite_gateway.remote import RemoteGateway

    return RemoteGateway(
        urls.split(",") if isinstance(urls, str) else urls, os.environ.get(settings.gateway.api_key_env)
    )
