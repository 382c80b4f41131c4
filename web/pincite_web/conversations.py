"""Answers a conversation's questions. Each is answered once, in a thread of its own, and pages only look on."""

import contextvars
import logging
import threading
from contextlib import closing
from dataclasses import dataclass, field
from typing import NamedTuple

import orjson
from pydantic import TypeAdapter

from pincite_gateway.embedding.query import check_query
from pincite_gateway.errors import NotFound, PinciteError
from pincite_indexer.catalog.conversations import Conversation, StoredTurn
from pincite_retriever.answer.types import Answer, AskRequest, Turn
from pincite_web.narrowing import FilterForm
from pincite_web.site import Site

log = logging.getLogger("pincite")

MOST_AT_ONCE = 16
REMEMBERED_TURNS = 8  # A follow-up is understood from this many earlier turns.
_answers = TypeAdapter(Answer)


@dataclass
class Draft:
    """An answer that is on its way."""

    text: str = ""
    has_begun: threading.Event = field(default_factory=threading.Event)  # It is set at the first word, or at the end.


class ShownTurn(NamedTuple):
    stored: StoredTurn
    filters: FilterForm
    answer: Answer | None
    draft: Draft | None


class Conversations:
    def __init__(self, site: Site) -> None:
        self._site, self._kept = site, site.store.catalog.conversations
        self._drafts: dict[int, Draft] = {}  # These are by the turn's ID. Taking one away stops its answer.

    @property
    def _owner(self) -> str:
        return self._site.client.name

    def latest(self, offset: int, limit: int) -> list[Conversation]:
        self._scrub()
        return self._kept.latest(self._owner, offset, limit)

    def turns(self, conversation_id: str) -> list[ShownTurn]:
        self._scrub()
        drafts = dict(self._drafts)  # They are read first, so that a turn that ends meanwhile is not taken for stopped.
        if not (stored := self._kept.turns(self._owner, conversation_id)):
            raise NotFound("That conversation is not in the store. It may have been deleted.")
        return [
            ShownTurn(
                turn,
                FilterForm.model_validate_json(turn.filters),
                _answers.validate_json(turn.reply or "") if turn.state == "answered" else None,
                drafts.get(turn.id) if turn.state == "asked" else None,
            )
            for turn in map(self._as_visible, stored)
        ]

    def ask(self, conversation_id: str | None, question: str, filters: FilterForm, patience: float) -> str:
        """Start on an answer, and return the conversation's ID once it has begun, or after `patience` seconds."""
        check_query(question, "question")
        if len(self._drafts) >= MOST_AT_ONCE:
            raise PinciteError("The server is busy with other questions. Ask again in a moment.", status=429)
        earlier = self.turns(conversation_id)[-REMEMBERED_TURNS:] if conversation_id else []
        history = tuple(Turn(turn.stored.question, turn.answer.answer if turn.answer else None) for turn in earlier)
        request = AskRequest(question=question, history=history, **filters.filters())
        conversation_id = conversation_id or self._kept.start(self._owner)
        turn_id = self._kept.add_turn(conversation_id, question, orjson.dumps(filters.chosen()).decode())
        draft = self._drafts[turn_id] = Draft()
        work = [self._answer, turn_id, request, self._kept.sources(turn.stored.id for turn in earlier)]
        threading.Thread(target=contextvars.copy_context().run, args=work, name="answering", daemon=True).start()
        draft.has_begun.wait(patience)
        return conversation_id

    def stop(self, conversation_id: str) -> None:
        for turn in self._kept.turns(self._owner, conversation_id):
            self._drafts.pop(turn.id, None)

    def delete(self, conversation_id: str) -> None:
        self.stop(conversation_id)
        self._kept.delete(self._owner, conversation_id)

    def _answer(self, turn_id: int, request: AskRequest, earlier_sources: set[int]) -> None:
        draft = self._drafts.get(turn_id, Draft())
        try:
            with closing(self._site.store.asker.stream(request)) as pieces:  # Closing it hangs up on the chat model.
                for piece in pieces:
                    if turn_id not in self._drafts:
                        break
                    if isinstance(piece, str):
                        draft.text += piece
                        draft.has_begun.set()
                    else:
                        # A chat model has read the earlier answers too, and a claim with no citation may repeat them.
                        is_unsupported = any(each.is_claim and not each.citations for each in piece.sentences)
                        sources = {*piece.sources, *(earlier_sources if is_unsupported else ())}
                        self._kept.end_turn(turn_id, "answered", orjson.dumps(piece).decode(), sources)
                        self._scrub()
        except Exception as error:
            message = str(error) if isinstance(error, PinciteError) else "Pincite failed. The server's log says why."
            log.warning("%s", message, exc_info=not isinstance(error, PinciteError))
            self._kept.end_turn(turn_id, "failed", message)
        finally:
            self._drafts.pop(turn_id, None)
            draft.has_begun.set()

    def _as_visible(self, turn: StoredTurn) -> StoredTurn:
        """A document that a bound key could once see may have been given other metadata since."""
        sources = self._kept.sources([turn.id]) if self._site.client.binding else set()
        is_hidden = sources and len(self._site.reader().documents(list(sources))) < len(sources)
        return turn._replace(state="scrubbed", reply=None) if is_hidden else turn

    def _scrub(self) -> None:
        """A removal wipes the answers in its own catalog. A stateless retriever has another, and must look itself."""
        if sources := self._kept.sources():
            self._kept.scrub(sources - {each.id for each in self._site.store.backend.reader().documents(list(sources))})
