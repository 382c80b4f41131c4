"""The model `pincite`, which lets any OpenAI client or chat front end talk to the store."""

import re
import secrets
import time
from collections.abc import AsyncGenerator
from typing import Any

from fastapi import Response
from pydantic import TypeAdapter, ValidationError

from pincite_gateway.errors import InvalidRequest
from pincite_gateway.http.replies import EventStream, json_reply
from pincite_gateway.providers import Json
from pincite_gateway.system.threads import each_in_a_thread
from pincite_retriever.answer.ask import Asker
from pincite_retriever.answer.generative.prompt import count_tokens
from pincite_retriever.answer.types import SOURCES, Answer, AskRequest, Turn
from pincite_retriever.types import Filters

NAME = "pincite"
_filters = TypeAdapter(Filters)


async def complete(asker: Asker, body: Json) -> Response:
    """A chat window cannot take words back, so even a stream begins only once the answer has been checked."""
    request = _request(body)
    *_, answer = [piece async for piece in each_in_a_thread(asker.stream(request))]
    assert isinstance(answer, Answer)
    head = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": NAME}
    read, written = count_tokens(request.question), count_tokens(answer.markdown)
    # Clients pass over fields that they do not know, such as this one for the whole answer.
    tail = {
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
        NAME: answer,
    }
    if not body.get("stream"):
        choice = {"index": 0, "message": {"role": "assistant", "content": answer.markdown}, "finish_reason": "stop"}
        return json_reply(head | {"object": "chat.completion", "choices": [choice]} | tail)

    def chunk(delta: Json, finish_reason: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        return head | {"object": "chat.completion.chunk", "choices": [choice]}

    async def rest() -> AsyncGenerator[object]:
        for line in re.findall(r"(?s).+?(?:\n+|\Z)", answer.markdown):
            yield chunk({"content": line})
        yield chunk({}, "stop") | tail

    return EventStream(chunk({"role": "assistant", "content": ""}), rest(), {})


def _request(body: Json) -> AskRequest:
    turns, system = list[Turn](), []
    for message in body["messages"]:
        role, text = message.get("role"), _text_of(message.get("content"))
        if role == "user":
            turns.append(Turn(text))
        elif role == "assistant" and turns:
            turns[-1] = Turn(turns[-1].question, text.partition(SOURCES)[0].strip() or None)
        elif role in ("system", "developer"):
            system.append(text)
    if not (turns and turns[-1].question.strip()) or body["messages"][-1].get("role") == "assistant":
        raise InvalidRequest("End `messages` with a question from the user, as text.", param="messages")
    try:
        filters = _filters.validate_python(body.get("filters") or {})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidRequest(f"`filters` {list(problem['loc'])}: {problem['msg']}.", param="filters") from None
    return AskRequest(
        question=turns[-1].question, history=tuple(turns[:-1]), system="\n".join(system), **filters.filters()
    )


def _text_of(content: Any) -> str:
    parts = content if isinstance(content, list) else [{"text": content}]
    return "\n".join(part["text"] for part in parts if isinstance(part, dict) and isinstance(part.get("text"), str))
