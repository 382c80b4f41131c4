"""A gateway in another process, reached through the routes in http/space_routes.py."""

import base64
import threading
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import httpx
import orjson

from pincite_gateway.embedding.query import check_query
from pincite_gateway.engine import files
from pincite_gateway.errors import (
    InputRefused,
    InvalidRequest,
    PinciteError,
    ProviderDown,
    ProviderFault,
    SpaceMismatch,
    Unavailable,
)
from pincite_gateway.providers.chat import SUMMARY_HEADER, answer_request, text_of
from pincite_gateway.providers.events import DONE, Events
from pincite_gateway.providers.retry_after import retry_after
from pincite_gateway.ruler import Ruler
from pincite_gateway.system.network import proxy_for, tls_context
from pincite_gateway.types import (
    DocumentVectors,
    EmbedderConfig,
    EmbeddingSpace,
    EmbedRequest,
    EmbedResult,
    Probes,
    Relevance,
    Vector,
    fingerprint,
)


class RemoteGateway:
    def __init__(self, urls: Sequence[str], key: str | None) -> None:
        self._urls = [url.rstrip("/").removesuffix("/v1") for url in urls]
        self._headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        self._clients: dict[str, httpx.Client] = {}
        self._lock = threading.Lock()

    def capabilities(self) -> list[EmbeddingSpace]:
        return list(map(EmbeddingSpace.from_json, self._call("/v1/capabilities")["spaces"]))

    def space(self, space_id: str) -> EmbeddingSpace:
        return EmbeddingSpace.from_json(self._call("/v1/spaces/describe", space_id=space_id))

    def ruler(self, space_id: str) -> Ruler:
        """The tokenizer comes from the gateway, so that chunks are cut the same on either side."""
        reply = self._call("/v1/spaces/ruler", space_id=space_id)
        file = None
        if text := reply["tokenizer"]:

            def save(draft: Path) -> None:
                (draft / "tokenizer.json").write_text(text, "utf-8")

            file = files.cached(f"tokenizer-{fingerprint(text=text)}", save) / "tokenizer.json"
        return Ruler(reply["window"], file, reply["prefix"])

    def probe(self, space_id: str, known: Probes) -> Probes:
        reply = self._call("/v1/spaces/probe", space_id=space_id, probes=_encoded(known))
        return {key: base64.b64decode(value) for key, value in reply["probes"].items()}

    def embed(self, request: EmbedRequest, probes: Probes | None = None) -> EmbedResult:
        check_query(request.input, "input")
        body = {"request_id": request.request_id, "space_id": request.space_id, "input": _item(request.input)}
        reply = self._call("/v1/embed", **body, probes=_encoded(probes))
        vectors = tuple(Vector(**each) for each in reply["vectors"])
        return EmbedResult(reply["request_id"], *_descriptors(reply), vectors)

    def embed_documents(
        self, space_id: str, inputs: Sequence[str] | Sequence[bytes], probes: Probes | None = None
    ) -> DocumentVectors:
        import numpy as np

        reply = self._call(
            "/v1/spaces/documents", space_id=space_id, inputs=list(map(_item, inputs)), probes=_encoded(probes)
        )
        matrix = np.frombuffer(base64.b64decode(reply["vectors"]), "<f4").reshape(len(inputs), -1)
        return DocumentVectors(*_descriptors(reply), matrix)

    def rerank(self, query: str, passages: Sequence[str]) -> Relevance:
        reply = self._call("/v1/rerank", query=query, passages=list(passages))
        return Relevance(reply["scores"], tuple(reply["languages"]))

    def chat(self, alias: str, messages: list[dict[str, str]]) -> Generator[str]:
        with closing(self._send("/v1/chat/completions", answer_request(alias, messages), stream=True)) as response:
            with suppress(httpx.HTTPError):
                for data in chain.from_iterable(map(Events().feed, response.iter_bytes())):
                    if data == DONE:
                        return
                    if "error" in (event := orjson.loads(data)):
                        raise ProviderDown(event["error"]["message"])
                    yield from text_of(event)
            raise ProviderDown("The gateway's stream ended before its answer did.")

    def close(self) -> None:
        for client in list(self._clients.values()):
            client.close()

    def _client(self, url: str) -> httpx.Client:
        """Each URL has its own, because one may need a proxy that another must not go through."""
        with self._lock:
            if url not in self._clients:
                proxy = proxy_for(parsed := httpx.URL(url))
                context = tls_context(parsed, proxy)
                if proxy and proxy.url.scheme == "https":
                    proxy.ssl_context = context
                self._clients[url] = httpx.Client(
                    headers=self._headers,
                    timeout=httpx.Timeout(600, connect=5),
                    proxy=proxy,
                    verify=context,
                    trust_env=False,
                )
            return self._clients[url]

    def _call(self, route: str, **body: object) -> Any:
        try:
            return orjson.loads(self._send(route, body).content)
        except ValueError:
            raise ProviderFault("The gateway does not answer as Pincite does. Check gateway.url.") from None

    def _send(self, route: str, body: dict[str, Any], *, stream: bool = False) -> httpx.Response:
        failure: PinciteError = ProviderDown("No gateway URL is set.")
        for url in self._urls:
            try:
                client = self._client(url)
                request = client.build_request(
                    "POST" if body else "GET", url + route, json=body or None, headers={SUMMARY_HEADER: "1"}
                )
                response = client.send(request, stream=stream)
                if response.status_code == 200:
                    self._urls = [url, *(other for other in self._urls if other != url)]  # stay with one that works
                    return response
                response.read()
                failure = _error(response)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
                failure = ProviderDown(
                    f"The gateway cannot be reached ({type(error).__name__}). Check it, gateway.url, and any proxy.",
                    code="gateway_unavailable",
                    status=503,
                )
            if not isinstance(failure, ProviderDown):
                break
        raise failure


def _error(response: httpx.Response) -> PinciteError:
    """The error that the gateway raised, raised again on this side."""
    status = response.status_code
    try:
        error = orjson.loads(response.content)["error"]
        message, details = error["message"], {"code": error["code"], "param": error["param"]}
    except (ValueError, KeyError, TypeError):
        message, details = f"The gateway answered {status}, and not as Pincite does. Check gateway.url.", {}
    if status in (401, 403):
        return ProviderFault("The gateway refused our key. Set the variable that gateway.api_key_env names to its key.")
    if status == 429 or (status >= 502 and "x-should-retry" not in response.headers):
        return ProviderDown(message, status=status, retry_after=retry_after(response.headers), **details)
    if status < 500 and details.get("code") == InputRefused.code:
        return InputRefused(message, status=status, **details)
    kinds = {
        400: InvalidRequest,
        409: SpaceMismatch,
        413: InvalidRequest,
        422: InvalidRequest,
        500: PinciteError,
        503: Unavailable,
    }
    return kinds.get(status, ProviderFault)(message, **details)


def _item(content: str | bytes) -> dict[str, str]:
    if isinstance(content, str):
        return {"type": "text", "text": content}
    return {"type": "image", "data": base64.b64encode(content).decode()}


def _encoded(probes: Probes | None) -> dict[str, str]:
    return {key: base64.b64encode(value).decode() for key, value in (probes or {}).items()}


def _descriptors(reply: Any) -> tuple[EmbeddingSpace, EmbedderConfig]:
    return EmbeddingSpace.from_json(reply["space"]), EmbedderConfig.from_json(reply["embedder"])
