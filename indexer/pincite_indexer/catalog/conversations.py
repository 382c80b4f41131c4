"""Keeps conversations. An answer quotes documents, so it is kept only for as long as all of them are."""

import secrets
import sqlite3
import time
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from pincite_indexer.catalog.chunks import as_json
from pincite_indexer.catalog.database import Table


class StoredTurn(NamedTuple):
    """A row of the `turns` table, which schema.sql describes."""

    id: int
    asked: float
    question: str
    filters: str
    state: Literal["asked", "answered", "failed", "scrubbed"]
    reply: str | None


class Conversation(NamedTuple):
    id: str
    title: str  # The title is the first question.
    turns: int
    asked: float  # This is the time of the latest question.


def scrub_answers(connection: sqlite3.Connection, document_ids: Iterable[int]) -> None:
    """Wipe each answer that may hold words of these documents. The questions are the user's own, and stay."""
    quoting = "DELETE FROM turn_sources WHERE document_id IN (SELECT value FROM json_each(?)) RETURNING turn_id"
    turns = connection.execute(quoting, [as_json(document_ids)]).fetchall()
    connection.executemany("UPDATE turns SET state = 'scrubbed', reply = NULL WHERE id = ?", turns)


class Conversations(Table):
    def start(self, owner: str) -> str:
        self._database.rows("INSERT INTO conversations VALUES (?, ?)", [new := secrets.token_hex(8), owner])
        return new

    def latest(self, owner: str, offset: int, limit: int) -> list[Conversation]:
        rows = self._database.rows(
            """SELECT own.id, (SELECT question FROM turns WHERE conversation_id = own.id ORDER BY id), count(*),
                      max(asked)
               FROM conversations AS own JOIN turns ON conversation_id = own.id WHERE owner = ?
               GROUP BY own.id ORDER BY max(turns.id) DESC LIMIT ? OFFSET ?""",
            [owner, limit, offset],
        )
        return list(map(Conversation._make, rows))

    def turns(self, owner: str, conversation_id: str) -> list[StoredTurn]:
        """The turns of a conversation, oldest first. There are none if it is another owner's."""
        rows = self._database.rows(
            """SELECT turns.id, asked, question, filters, state, reply FROM turns JOIN conversations AS own
               ON own.id = conversation_id WHERE (own.id, owner) = (?, ?) ORDER BY turns.id""",
            [conversation_id, owner],
        )
        return list(map(StoredTurn._make, rows))

    def add_turn(self, conversation_id: str, question: str, filters: str) -> int:
        insert = "INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, 'asked', NULL) RETURNING id"
        return int(self._database.value(insert, [conversation_id, time.time(), question, filters]))

    def end_turn(self, turn_id: int, state: str, reply: str, sources: Collection[int] = ()) -> None:
        with self._database.transaction() as connection:
            update = "UPDATE turns SET state = ?, reply = ? WHERE id = ?"
            if connection.execute(update, [state, reply, turn_id]).rowcount:  # It may have been deleted meanwhile.
                connection.executemany("INSERT INTO turn_sources VALUES (?, ?)", [(each, turn_id) for each in sources])

    def sources(self, turn_ids: Iterable[int] | None = None) -> set[int]:
        """The IDs of the documents that these turns rest on or, with None, that any turn does."""
        sql = "SELECT document_id FROM turn_sources WHERE ?1 IS NULL OR turn_id IN (SELECT value FROM json_each(?1))"
        return {each for (each,) in self._database.rows(sql, [None if turn_ids is None else as_json(turn_ids)])}

    def scrub(self, document_ids: Collection[int]) -> None:
        if document_ids:
            with self._database.transaction() as connection:
                scrub_answers(connection, document_ids)
            self._database.reclaim()

    def delete(self, owner: str, conversation_id: str) -> None:
        self._database.rows("DELETE FROM conversations WHERE (id, owner) = (?, ?)", [conversation_id, owner])
        self._database.reclaim()
