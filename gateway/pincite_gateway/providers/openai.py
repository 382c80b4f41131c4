"""The provider for any server that speaks OpenAI's API, such as OpenAI itself, Ollama, vLLM or llama.cpp."""

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import aiohttp
import httpx
import orjson
from httpx_aiohttp import AiohttpTransport
from httpx_aiohttp.transport import AiohttpResponseStream

from pincite_gateway.embedding.aliases import Aliases
from pincite_gateway.errors import ProviderDown, ProviderFault
from pincite_gateway.providers import Json, Method, Reply
from pincite_gateway.providers.chat import DONE, read_events
from pincite_gateway.providers.failures import timed_out, too_large
from pincite_gateway.providers.refusals import check_success, error_in, message_in, refusal
from pincite_gateway.settings import Replica
from pincite_gateway.system.proxies import proxy_for, tls_context

AiohttpResponseStream.CHUNK_SIZE = 2**17  # At the default of 16 KiB, a batch of vectors takes dozens of reads.
CONNECT_SECONDS = 10
MAX_ERROR_BYTES = 16_384
_PATHS: dict[Method, str] = {"embeddings": "embeddings", "chat": "chat/completions"}


class OpenAIProvider:
    max_batch = 2048

    def __init__(self, replica: Replica, aliases: Aliases) -> None:
        self._replica = replica
        base = httpx.URL(replica.base_url)
        self._urls = {method: base.copy_with(path=f"{base.path.rstrip('/')}/{path}") for method, path in _PATHS.items()}
        self._key = os.environ.get(replica.api_key_env or "", "").strip()
        self._headers = {"content-type": "application/json", "accept-encoding": "identity", "user-agent": "pincite"}
        if self._key:
            self._headers["authorization"] = f"Bearer {self._key}"
        self._timeouts = {"timeout": {"connect": CONNECT_SECONDS, "read": replica.timeout_seconds}}
        self._secrets = [self._key, base.netloc.decode(), base.query.decode(), base.host if "." in base.host else ""]
        proxy = proxy_for(base)
        # A bare transport is far faster than an httpx client, and it neither follows redirects nor keeps cookies.
        self._transport = AiohttpTransport(
            verify=tls_context(base, proxy), limits=httpx.Limits(max_connections=None, keepalive_expiry=4), proxy=proxy
        )

    async def call(self, method: Method, body: Json, limit: int) -> Reply:
        async with self._post(method, body, self._replica.timeout_seconds) as response:
            content = await _read_up_to(response, limit)
        if len(content) > limit:
            raise too_large(method)
        reply = _parse(content)
        check_success(reply, response.headers, self._secrets)
        return Reply(reply, len(content), content)

    async def stream(self, body: Json) -> AsyncGenerator[Any]:
        opening = bytearray()

        async def pieces() -> AsyncIterator[bytes]:
            async for piece in _pieces(response):
                opening.extend(piece[: MAX_ERROR_BYTES - len(opening)])
                yield piece

        async with self._post("chat", body, None) as response:
            with read_events(pieces()) as events:
                async for data in (event.data.strip() async for event in events if event.data):
                    if data == DONE:
                        return
                    check_success(chunk := _parse(data), response.headers, self._secrets)
                    if error := error_in(chunk):
                        raise ProviderDown(f"The provider failed: {message_in(error, self._secrets)}")
                    yield chunk
            with suppress(ValueError):  # Some providers send an error as a plain JSON body in place of the stream.
                check_success(orjson.loads(opening), response.headers, self._secrets)

    async def close(self) -> None:
        await self._transport.aclose()

    @asynccontextmanager
    async def _post(self, method: Method, body: Json, seconds: float | None) -> AsyncIterator[httpx.Response]:
        if self._replica.api_key_env and not (self._key and self._key.isascii() and self._key.isprintable()):
            raise ProviderFault(
                f"The variable {self._replica.api_key_env} does not hold the provider's key. Set it and start again.",
                code="provider_authentication_failed",
            )
        request = httpx.Request(
            "POST", self._urls[method], headers=self._headers, content=orjson.dumps(body), extensions=self._timeouts
        )
        response = None
        try:
            async with asyncio.timeout(seconds):
                response = await self._transport.handle_async_request(request)
                if response.status_code != 200:
                    raise refusal(
                        response.status_code,
                        await _read_up_to(response, MAX_ERROR_BYTES),
                        response.headers,
                        self._secrets,
                    )
                yield response
        except TimeoutError, httpx.TimeoutException:
            raise timed_out() from None
        except (httpx.HTTPError, aiohttp.ClientError, OSError) as error:
            if response is not None and response.status_code == 200 and seconds:
                raise ProviderFault("The provider's reply was cut off.") from None
            cause = type(error.__cause__ or error).__name__  # The error's own message would reveal the address.
            raise ProviderDown(
                f"The provider cannot be reached ({cause}). Check that it is running, its base_url, and any proxy."
            ) from None
        finally:
            if response is not None:
                await response.aclose()


def _pieces(response: httpx.Response) -> AsyncIterable[bytes]:
    """We ask for no compression, so httpx's decoding layers are needed only if a server ignores that."""
    if "content-encoding" in response.headers or not isinstance(response.stream, httpx.AsyncByteStream):
        return response.aiter_bytes()
    return response.stream


async def _read_up_to(response: httpx.Response, limit: int) -> bytes:
    pieces, size = [], 0
    async for piece in _pieces(response):
        pieces.append(piece)
        size += len(piece)
        if size > limit:
            break
    return b"".join(pieces)


def _parse(content: bytes | str) -> Any:
    try:
        return orjson.loads(content)
    except ValueError:
        raise ProviderFault("The provider's reply is not valid JSON.") from None
