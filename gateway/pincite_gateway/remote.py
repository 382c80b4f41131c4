"""The `Gateway` in another process, reached through the routes in http/space_routes.py."""

import base64
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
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
from pincite_gateway.providers.chat import DONE, SUMMARY_HEADER, answer_request, read_events, text_of
from pincite_gateway.providers.refusals import retry_after
from pincite_gateway.ruler import Ruler
from pincite_gateway.system.proxies import proxy_for, tls_context
from pincite_gateway.types import (
    DocumentVectors,
    EmbedderConfig,
    EmbeddingSpace,
    EmbedRequest,
    EmbedResult,
    Extract,
    Message,
    Probes,
    Relevance,
    Vector,
    fingerprint,
)

_TIMEOUT = httpx.Timeout(600, connect=5)
_ERRORS = {409: SpaceMismatch, 500: PinciteError, 503: Unavailable} | dict.fromkeys((400, 413, 422), InvalidRequest)


class RemoteGateway:
    def __init__(self, urls: Sequence[str], key: str | None) -> None:
        self._urls = [url.rstrip("/").removesuffix("/v1") for url in urls]
        self._headers = {b"Authorization": f"Bearer {key}".encode()} if key else {}
        self._headers[SUMMARY_HEADER.encode()] = b"1"
        self._clients: dict[str, httpx.Client] = {}

    def capabilities(self) -> list[EmbeddingSpace]:
        return list(map(EmbeddingSpace.from_json, self._call("/v1/capabilities")["spaces"]))

    def space(self, space_id: str) -> EmbeddingSpace:
        return EmbeddingSpace.from_json(self._call("/v1/spaces/describe", space_id=space_id))

    def ruler(self, space_id: str) -> Ruler:
        """The tokenizer comes from the gateway, so that this process needs no model files."""
        reply = self._call("/v1/spaces/ruler", space_id=space_id)
        text = reply["tokenizer"]
        file = text and files.cached_file(f"tokenizer-{fingerprint(text=text)}", "tokenizer.json", text.encode)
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

        items = list(map(_item, inputs))
        reply = self._call("/v1/spaces/documents", space_id=space_id, inputs=items, probes=_encoded(probes))
        matrix = np.frombuffer(base64.b64decode(reply["vectors"]), "<f4").reshape(len(inputs), -1)
        return DocumentVectors(*_descriptors(reply), matrix)

    def rerank(self, query: str, passages: Sequence[str]) -> Relevance:
        reply = self._call("/v1/rerank", query=query, passages=list(passages))
        return Relevance(reply["scores"], tuple(reply["languages"]))

    def extract(self, question: str, passages: Sequence[str]) -> list[Extract]:
        return [Extract(**each) for each in self._call("/v1/extract", query=question, passages=list(passages))]

    def chat(self, alias: str, messages: list[Message]) -> Generator[str]:
        response = self._send("/v1/chat/completions", answer_request(alias, messages), stream=True)
        with closing(response), suppress(httpx.HTTPError), read_events(response.iter_bytes()) as events:
            for data in filter(None, (event.data for event in events)):
                if data == DONE:
                    return
                if "error" in (chunk := orjson.loads(data)):
                    raise ProviderDown(chunk["error"]["message"])
                yield from text_of(chunk)
        raise ProviderDown("The gateway's stream ended before its answer did. Try again.")

    def close(self) -> None:
        for client in list(self._clients.values()):
            client.close()

    def _client(self, url: str) -> httpx.Client:
        """Each URL has its own client, because one URL may need a proxy that another must not use."""
        if url not in self._clients:
            proxy = proxy_for(parsed := httpx.URL(url))
            context = tls_context(parsed, proxy)
            if proxy and proxy.url.scheme == "https":
                proxy.ssl_context = context
            client = httpx.Client(headers=self._headers, timeout=_TIMEOUT, proxy=proxy, verify=context, trust_env=False)
            self._clients.setdefault(url, client)
        return self._clients[url]

    def _call(self, route: str, **body: object) -> Any:
        try:
            return orjson.loads(self._send(route, body).content)
        except ValueError:
            raise ProviderFault("The gateway does not answer as Pincite does. Check gateway.url.") from None

    def _send(self, route: str, body: dict[str, Any], *, stream: bool = False) -> httpx.Response:
        failure: PinciteError = ProviderDown("No gateway URL is set. Set gateway.url.")
        for url in self._urls:
            try:
                client = self._client(url)
                request = client.build_request("POST" if body else "GET", url + route, json=body or None)
                response = client.send(request, stream=stream)
                if response.status_code == 200:
                    self._urls = list(dict.fromkeys([url, *self._urls]))  # The next call tries this URL first.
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
    """Rebuild the error that the remote gateway raised, so that callers can handle it as a local one."""
    status = response.status_code
    try:
        error = orjson.loads(response.content)["error"]
        message, details = error["message"], {"code": error["code"], "param": error["param"]}
    except ValueError, KeyError, TypeError:
        message, details = f"The gateway answered {status}, and not as Pincite does. Check gateway.url.", {}
    if status in (401, 403):
        return ProviderFault("The gateway refused our key. Set the variable that gateway.api_key_env names to its key.")
    if status == 429 or (status >= 502 and "x-should-retry" not in response.headers):
        return ProviderDown(message, status=status, retry_after=retry_after(response.headers), **details)
    if status < 500 and details.get("code") == InputRefused.code:
        return InputRefused(message, status=status, **details)
    return _ERRORS.get(status, ProviderFault)(message, **details)


def _item(content: str | bytes) -> dict[str, str]:
    if isinstance(content, str):
        return {"type": "text", "text": content}
    return {"type": "image", "data": base64.b64encode(content).decode()}


def _encoded(probes: Probes | None) -> dict[str, str]:
    return {key: base64.b64encode(value).decode() for key, value in (probes or {}).items()}


def _descriptors(reply: Any) -> tuple[EmbeddingSpace, EmbedderConfig]:
    return EmbeddingSpace.from_json(reply["space"]), EmbedderConfig.from_json(reply["embedder"])
