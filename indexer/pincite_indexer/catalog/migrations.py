"""Brings a catalog from an older format up to date, one format at a time, when it is opened.

A migration needs none of the user's files, which may be absent. It spells out its own SQL and names, because it must
go on meaning the same when schema.sql changes. A test checks that the last one leaves the tables of schema.sql.
"""

import os
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Any

import orjson

from pincite_indexer.short_names import reversed_path
from pincite_indexer.sources.identity import identity_of, place_of
from pincite_indexer.types import digest_of

_NEW_IN_FORMAT_2 = """
    CREATE TABLE history (
        chunks INTEGER NOT NULL, embeddings INTEGER NOT NULL, removals INTEGER NOT NULL, token INTEGER NOT NULL,
        PRIMARY KEY (chunks, embeddings, removals)
    ) WITHOUT ROWID;
    CREATE TABLE mounts (path TEXT PRIMARY KEY, inode TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE unfinished (path TEXT PRIMARY KEY, options TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE ignored (path TEXT PRIMARY KEY, rule TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE skipped (path TEXT PRIMARY KEY, cause TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE files (
        document_id INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE, stamp TEXT NOT NULL, warning TEXT
    );
    CREATE TABLE tombstones (
        path TEXT PRIMARY KEY, is_folder INTEGER NOT NULL DEFAULT 0, is_deleted INTEGER NOT NULL DEFAULT 0,
        stamp TEXT, identity TEXT, place TEXT, digest TEXT, simhash BLOB
    ) WITHOUT ROWID;
    ALTER TABLE chunks ADD kind TEXT NOT NULL DEFAULT 'text';
    ALTER TABLE chunks ADD page_label TEXT;
    UPDATE chunks SET kind = 'picture' WHERE modality = 'image' """
_NEW_IN_FORMAT_3 = """
    CREATE TABLE figures (
        document_id INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE, hash TEXT NOT NULL,
        is_read INTEGER NOT NULL, PRIMARY KEY (document_id, hash)
    ) WITHOUT ROWID;
    CREATE INDEX unread_figures ON figures (is_read) WHERE NOT is_read;
    CREATE TABLE assignments (path TEXT PRIMARY KEY, metadata TEXT NOT NULL) WITHOUT ROWID;
    ALTER TABLE documents ADD front_matter TEXT;
    ALTER TABLE documents ADD reversed_path TEXT NOT NULL DEFAULT '';
    DROP TRIGGER IF EXISTS note_changed;
    UPDATE documents SET reversed_path = reversed_path(path);
    CREATE INDEX documents_by_tail ON documents (reversed_path) """
_NOTE_CHANGED_IN_FORMAT_3 = """
    CREATE TRIGGER note_changed AFTER UPDATE ON documents
    WHEN new.error IS NULL OR new.error IS NOT old.error OR new.metadata IS NOT old.metadata BEGIN
        DELETE FROM outbox WHERE document_id = new.id;
        INSERT INTO outbox (document_id) VALUES (new.id);
    END"""
_NEW_IN_FORMAT_4 = """
    CREATE TABLE conversations (id TEXT PRIMARY KEY, owner TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE turns (
        id INTEGER PRIMARY KEY AUTOINCREMENT, conversation_id TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
        asked REAL NOT NULL, question TEXT NOT NULL, filters TEXT NOT NULL, state TEXT NOT NULL, reply TEXT
    );
    CREATE INDEX turns_by_conversation ON turns (conversation_id);
    CREATE TABLE turn_sources (
        document_id INTEGER NOT NULL, turn_id INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
        PRIMARY KEY (document_id, turn_id)
    ) WITHOUT ROWID;
    CREATE INDEX sources_by_turn ON turn_sources (turn_id);
    CREATE TABLE sign_outs (session TEXT PRIMARY KEY, expires INTEGER NOT NULL) WITHOUT ROWID """
_E5_SMALL_WEIGHTS = "ca2190328313ffc3a38eb434"


def _format_1_to_2(connection: sqlite3.Connection, store: Path) -> None:
    for statement in _NEW_IN_FORMAT_2.split(";"):
        connection.execute(statement)
    connection.execute("ALTER TABLE documents RENAME recipe TO reader_version")
    _make_uploads_relative(connection, store / "uploads")
    for (path,) in connection.execute("SELECT path FROM forgotten").fetchall():
        row = path, Path(path).is_dir(), identity_of(Path(path)), place_of(Path(path))
        connection.execute("INSERT INTO tombstones (path, is_folder, identity, place) VALUES (?, ?, ?, ?)", row)
    connection.execute("DROP TABLE forgotten")
    _guess_mounts(connection)
    _drop_vectors_without_prefixes(connection)


def _make_uploads_relative(connection: sqlite3.Connection, uploads: Path) -> None:
    """Format 1 gave uploads absolute paths, so a moved store still lists them under each of its former folders."""
    roots = [root for (root,) in connection.execute("SELECT path FROM roots") if _name(root) == "uploads"]
    inside, removed = "substr(path, 1, length(?1) + 1) IN (?1 || '/', ?1 || '\\')", []
    for root in dict.fromkeys([str(uploads), *roots]):  # The current folder comes first, so it wins over a duplicate.
        documents = connection.execute(f"SELECT id, path, digest FROM documents WHERE {inside}", [root]).fetchall()
        if root != str(uploads) and not _was_this_stores(root, uploads, documents):
            continue
        for document_id, path, _ in documents:
            relative = "//uploads" + path[len(root) :].replace("\\", "/")
            update = "UPDATE OR IGNORE documents SET path = ? WHERE id = ?"
            if not connection.execute(update, [relative, document_id]).rowcount:  # The upload was indexed twice.
                connection.execute("DELETE FROM documents WHERE id = ?", [document_id])
        removed += connection.execute(f"DELETE FROM forgotten WHERE {inside} RETURNING path", [root]).fetchall()
        connection.execute("DELETE FROM roots WHERE path = ?", [root])
    for name in (_name(path) for (path,) in removed):
        # Removing an upload from a moved store left its copy behind. Once it is hidden, no sync brings it back.
        is_indexed = connection.execute("SELECT 1 FROM documents WHERE path = ?", [f"//uploads/{name}"]).fetchone()
        if not is_indexed and (uploads / name).exists():
            (uploads / name).rename(uploads / f".removed-{name}")


def _was_this_stores(root: str, uploads: Path, documents: list[tuple[int, str, str | None]]) -> bool:
    """Whether `root` is a former folder of this store's uploads, and not a user's folder of the same name."""
    if Path(root).exists() and not Path(root).with_name("catalog.sqlite").exists():
        return False
    copies = [(uploads / _name(path), digest) for _, path, digest in documents if digest]
    same = sum(file.is_file() and digest_of(file) == digest for file, digest in copies)
    return uploads.exists() and (2 * same > len(copies) or not copies)


def _guess_mounts(connection: sqlite3.Connection) -> None:
    """Format 1 did not record drives. A folder that has documents and is now empty may be a bare mount point."""
    paths = connection.execute("SELECT path FROM documents WHERE metadata IS NULL AND path NOT LIKE '//%'")
    parents = {Path(path).parent for (path,) in paths}
    for folder in parents.union(*(parent.parents for parent in parents)):
        with suppress(OSError):
            if os.path.ismount(folder) or not any(folder.iterdir()):
                connection.execute("INSERT INTO mounts VALUES (?, 'unknown')", [str(folder)])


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


def _format_2_to_3(connection: sqlite3.Connection, store: Path) -> None:
    """The trigger that fills Milvus's outbox is made again last, so that this does not send every document anew."""
    connection.create_function("reversed_path", 1, reversed_path)
    for statement in _NEW_IN_FORMAT_3.split(";"):
        connection.execute(statement)
    if connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'outbox'").fetchone():
        connection.execute(_NOTE_CHANGED_IN_FORMAT_3)


def _format_3_to_4(connection: sqlite3.Connection, store: Path) -> None:
    for statement in _NEW_IN_FORMAT_4.split(";"):
        connection.execute(statement)


# Each function takes a catalog from its format to the next. It is given the store's folder too.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection, Path], None]] = {
    1: _format_1_to_2,
    2: _format_2_to_3,
    3: _format_3_to_4,
}
FORMAT = max(MIGRATIONS) + 1
