"""Brings a catalog from an older format up to date, one format at a time, when it is opened.

A migration never reads the user's files, which may be absent. It spells out its own SQL and names, because it must
go on meaning the same when schema.sql changes. A test checks that the last one leaves the tables of schema.sql.
"""

import os
import sqlite3
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import orjson

_NEW_IN_FORMAT_2 = """
    CREATE TABLE history (
        chunks INTEGER NOT NULL, embeddings INTEGER NOT NULL, removals INTEGER NOT NULL, token INTEGER NOT NULL,
        PRIMARY KEY (chunks, embeddings, removals)
    ) WITHOUT ROWID;
    CREATE TABLE mounts (path TEXT PRIMARY KEY, inode TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE unfinished (path TEXT PRIMARY KEY, options TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE ignored (path TEXT PRIMARY KEY, rule TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE files (
        document_id INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE, stamp TEXT NOT NULL, warning TEXT
    );
    CREATE TABLE tombstones (
        path TEXT PRIMARY KEY, is_folder INTEGER NOT NULL DEFAULT 0, is_deleted INTEGER NOT NULL DEFAULT 0,
        stamp TEXT, identity TEXT, place TEXT, digest TEXT, simhash BLOB
    ) WITHOUT ROWID"""
_E5_SMALL_WEIGHTS = "ca2190328313ffc3a38eb434"


def _format_1_to_2(connection: sqlite3.Connection, store: Path) -> None:
    for statement in _NEW_IN_FORMAT_2.split(";"):
        connection.execute(statement)
    connection.execute("ALTER TABLE documents RENAME recipe TO reader_version")
    _make_uploads_relative(connection, store / "uploads")
    connection.execute("INSERT INTO tombstones (path) SELECT path FROM forgotten")
    connection.execute("DROP TABLE forgotten")
    _drop_vectors_without_prefixes(connection)


def _make_uploads_relative(connection: sqlite3.Connection, uploads: Path) -> None:
    """Format 1 gave uploads absolute paths, so a store that was moved names each place where it has been."""
    held = {file.name for file in uploads.glob("*")}
    roots = [root for (root,) in connection.execute("SELECT path FROM roots") if _name(root) == "uploads"]
    for root in dict.fromkeys([str(uploads), *roots]):  # The present folder is first, so its documents are kept.
        inside = "substr(path, 1, length(?1) + 1) IN (?1 || '/', ?1 || '\\')"
        documents = connection.execute(f"SELECT id, path FROM documents WHERE {inside}", [root]).fetchall()
        removed = [path for (path,) in connection.execute(f"SELECT path FROM forgotten WHERE {inside}", [root])]
        names = {_name(path) for path in [*removed, *(path for _, path in documents)]}
        was_in_a_store = not os.path.exists(root) or os.path.exists(Path(root).with_name("catalog.sqlite"))  # noqa: PTH110
        if root != str(uploads) and not (was_in_a_store and names & held):
            continue  # It is a folder of the user's that happens to be named "uploads".
        for document_id, path in documents:
            relative = "//uploads" + path[len(root) :].replace("\\", "/")
            update = "UPDATE OR IGNORE documents SET path = ? WHERE id = ?"
            if not connection.execute(update, [relative, document_id]).rowcount:  # The move had doubled it.
                connection.execute("DELETE FROM documents WHERE id = ?", [document_id])
        for name in map(_name, removed):  # Removing an upload from a moved store left its copy behind.
            if not connection.execute("SELECT 1 FROM documents WHERE path = ?", [f"//uploads/{name}"]).fetchone():
                (uploads / name).unlink(missing_ok=True)
        connection.execute(f"DELETE FROM forgotten WHERE {inside}", [root])
        connection.execute("DELETE FROM roots WHERE path = ?", [root])


def _drop_vectors_without_prefixes(connection: sqlite3.Connection) -> None:
    """Format 1 embedded with a copy of e5-small-v2 as if it needed no prefixes. Those chunks return to the backlog."""
    for space_id, descriptor in connection.execute("SELECT id, descriptor FROM spaces").fetchall():
        if any(map(_lacks_e5_prefixes, orjson.loads(descriptor)["embedders"])):
            connection.execute("DELETE FROM embeddings WHERE space_id = ?", [space_id])
            connection.execute("DELETE FROM filled WHERE space_id = ?", [space_id])


def _lacks_e5_prefixes(embedder: dict[str, Any]) -> bool:
    steps = embedder["preprocessing"]
    is_e5 = steps.get("weights") == _E5_SMALL_WEIGHTS or ("weights" in steps and "e5-small-v2" in embedder["model"])
    return is_e5 and "" in (steps["query_prefix"], steps["document_prefix"])


def _name(path: str) -> str:
    """The last part of a path, which may have been written on another system."""
    return PurePosixPath(path.replace("\\", "/")).name


# The function that takes a catalog from each format to the next. It is given the store's folder too.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection, Path], None]] = {1: _format_1_to_2}
FORMAT = max(MIGRATIONS) + 1
