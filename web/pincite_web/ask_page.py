"""The ask page. Its HTML is streamed as it is rendered, so an answer appears word by word with no JavaScript."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from pincite_gateway.errors import PinciteError
from pincite_retriever.answer.types import Answer, AskRequest, Turn
from pincite_web import sources
from pincite_web.rendering import HEADERS, templates
from pincite_web.site import Site

KEPT_TURNS = 4
KEPT_CHARACTERS = 600  # An earlier answer is cut to this length, since the conversation travels in the URL.
FLUSH = "\u200b"  # The template writes this marker before it waits, so that the HTML so far is sent.
Texts = Annotated[list[str] | None, Query()]


def routes(site: Site) -> APIRouter:
    router = APIRouter()

    @router.get("/ask")
    def ask_page(q: str = "", path: str = "", asked: Texts = None, said: Texts = None) -> Response:
        pairs = zip(asked or (), said or (), strict=False)
        history = [Turn(question, answer or None) for question, answer in pairs][-KEPT_TURNS:]

        def pieces() -> Iterator[str | Answer | PinciteError]:
            try:
                yield from site.store.asker.stream(AskRequest(question=q, history=tuple(history), path=path or None))
            except PinciteError as error:
                yield error

        values = {"q": q, "path": path, "history": history, "pieces": pieces() if q.strip() else (), "site": site}
        parts = templates.get_template("ask.html").generate(
            values, show=partial(sources.shown, site), kept=KEPT_CHARACTERS, flush=FLUSH
        )
        return StreamingResponse(_gathered(parts), headers=HEADERS, media_type="text/html")

    return router


def _gathered(parts: Iterator[str]) -> Iterator[str]:
    """Join the template's output up to each FLUSH, since each of its many small pieces would cost a thread switch."""
    gathered: list[str] = []
    for part in parts:
        if part == FLUSH:
            yield "".join(gathered)
            gathered.clear()
        else:
            gathered.append(part)
    yield "".join(gathered)
