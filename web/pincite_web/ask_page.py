"""The ask pages: the list of conversations, and one conversation beside its evidence."""

import re
from dataclasses import replace
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Response
from fastapi.responses import RedirectResponse
from markupsafe import Markup
from pydantic import Field

from pincite_gateway.http.replies import json_reply
from pincite_retriever.answer.types import Answer, Citation, plain_markdown
from pincite_web.conversations import Conversations, ShownTurn
from pincite_web.markdown import as_html
from pincite_web.marking import Span, marked
from pincite_web.narrowing import FilterForm, document_choices
from pincite_web.reader import Reader, reader_at
from pincite_web.rendering import HEADERS, render, templates, url
from pincite_web.site import Site
from pincite_web.typesetting import Table, table_of

LISTED = 30
FORM_PATIENCE, LINK_PATIENCE = 0.4, 20  # A request waits this many seconds for an answer before it shows the wait.
_END_OF_SENTENCE = re.compile(r"\ue000(\d+)\ue001")


class AskForm(FilterForm):
    q: str = ""
    offset: int = Field(default=0, ge=0, lt=2**31)


def routes(site: Site) -> APIRouter:
    router, conversations = APIRouter(prefix="/ask"), Conversations(site)

    def conversation_page(conversation_id: str) -> Response:
        turns = conversations.turns(conversation_id)
        filters = turns[-1].filters
        return render(
            "conversation.html",
            address=f"/ask/{conversation_id}",
            turns=turns,
            busy=any(turn.draft for turn in turns),
            reader=_reader(site, next((turn.answer for turn in reversed(turns) if turn.answer), None)),
            filters=filters,
            names=document_choices(site, filters.documents),
            written=_written,
            evidence=_evidence,
            site=site,
        )

    @router.get("")
    def start_page(asked: Annotated[AskForm, Query()]) -> Response:
        """A link may carry a question. The script then puts the conversation's own address in the address bar."""
        if asked.q.strip():
            return conversation_page(conversations.ask(None, asked.q, asked, LINK_PATIENCE))
        listed, names = conversations.latest(asked.offset, LISTED + 1), document_choices(site, asked.documents)
        link = partial(url, "/ask")
        return render("ask.html", listed=listed, link=link, step=LISTED, filters=asked, names=names, site=site)

    @router.post("")
    def first_question(asked: Annotated[AskForm, Form()]) -> Response:
        return RedirectResponse(f"/ask/{conversations.ask(None, asked.q, asked, FORM_PATIENCE)}", 303)

    @router.post("/{conversation_id}")
    def follow_up(conversation_id: str, asked: Annotated[AskForm, Form()]) -> Response:
        conversations.ask(conversation_id, asked.q, asked, FORM_PATIENCE)
        return RedirectResponse(f"/ask/{conversation_id}#latest", 303)

    router.get("/{conversation_id}")(conversation_page)

    @router.post("/{conversation_id}/stop")
    def stop(conversation_id: str) -> Response:
        conversations.turns(conversation_id)
        conversations.stop(conversation_id)
        return RedirectResponse(f"/ask/{conversation_id}#latest", 303)

    @router.post("/{conversation_id}/delete")
    def delete(conversation_id: str) -> Response:
        conversations.delete(conversation_id)
        return RedirectResponse("/ask", 303)

    @router.get("/{conversation_id}/export.{kind}")
    def export(conversation_id: str, kind: Literal["md", "json"]) -> Response:
        turns = conversations.turns(conversation_id)
        headers = HEADERS | {"Content-Disposition": f'attachment; filename="conversation-{conversation_id}.{kind}"'}
        if kind == "md":
            return Response("\n".join(map(_as_markdown, turns)), headers=headers, media_type="text/markdown")
        kept = [{"question": each.stored.question, "asked": each.stored.asked, "answer": each.answer} for each in turns]
        return json_reply({"turns": kept}, headers=headers)

    return router


def _reader(site: Site, answer: Answer | None) -> Reader | None:
    if answer and answer.citations:
        first = answer.citations[0]
        return reader_at(site, first, quote=first.quote_span, exact=first.short_span)
    return reader_at(site, answer.nearest[0], q=answer.question) if answer and answer.nearest else None


def _evidence(citation: Citation) -> Table | Markup:
    """The quoted row under its table's header, or else the quoted words. The value is marked in either."""
    start, end = citation.quote_span
    spans = [Span(*citation.short_span, "exact")]
    if table := table_of(citation, spans):
        [(passage, rows)] = table.bodies
        if quoted := [row for row in rows if start - 2 <= row.start < end]:  # A quote has no empty cell at its start.
            return replace(table, bodies=[(passage, quoted)])
    return marked(citation.text or "", spans, start, end)


def _written(answer: Answer) -> Markup:
    """A chat model's Markdown. A placeholder ends each sentence, and is then replaced by that sentence's citations."""
    source = ""
    for number, sentence in enumerate(answer.sentences):
        text = sentence.text.removesuffix("|") if sentence.is_claim else sentence.text  # It goes inside a table's row.
        placeholder = f" \ue000{number}\ue001" * sentence.is_claim
        source += text + placeholder + sentence.text[len(text) :] + sentence.space
    verdict = partial(templates.get_template("answer.html").module.verdict, answer)  # type: ignore[attr-defined]

    def draw_text(text: str) -> Markup:
        pieces = enumerate(_END_OF_SENTENCE.split(text))
        return Markup().join(verdict(answer.sentences[int(piece)]) if at % 2 else piece for at, piece in pieces)

    return as_html(source, draw_text)


def _as_markdown(turn: ShownTurn) -> str:
    text = turn.answer.markdown if turn.answer else "There is no answer to this question in the store."
    return f"## {plain_markdown(' '.join(turn.stored.question.split()))}\n\n{text}\n"
