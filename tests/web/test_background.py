"""Uploads are never lost, and a server finishes what an earlier run left undone."""

import os
import shutil
from pathlib import Path

import pytest
from fastapi.testclient import TestClient

import pincite
from pincite.server.app import create_app
from pincite_indexer.pipeline.lock import write_lock
from tests.helpers import NOTES, cli, cli_json, eventually, held, pdf, scan_of, server, upload, write


def found(client, query, mode="keyword"):
    return client.post("/v1/search", json={"query": query, "mode": mode}).json()["hits"]


def test_removing_the_folder_that_holds_the_store_keeps_its_uploads(notes, tmp_path):
    cli("index", ".")
    with server(tmp_path) as client:
        upload(client, {"only.min.js": b"The only copy."})
    assert cli_json("remove", ".") == {"removed": 3} and cli_json("index")["unchanged"] == 1
    assert Path(".pincite/uploads/only.min.js").read_text() == "The only copy."


@pytest.mark.parametrize(
    ("how", "backend"), [("move", "embedded"), ("move", "milvus"), ("backup", "embedded")], indirect=["backend"]
)
def test_uploads_work_wherever_the_store_is_put(tmp_path, how, backend):
    with server(tmp_path) as client:
        upload(client, {name: text.encode() for name, text in NOTES.items()})
    cli("backup", "there") if how == "backup" else Path(".pincite").rename("there")
    shutil.rmtree(".pincite", ignore_errors=True)
    with server(tmp_path, "serve", "--store", "there") as client:
        [comet], [bread] = found(client, "comet"), found(client, "dough")
        assert client.get(f"/documents/{comet['document_id']}/file").text == NOTES["comets.txt"]
        client.post(f"/library/{bread['document_id']}/remove")
        upload(client, {"walrus.txt": b"A walrus."})
    with pincite.open("there") as store:
        assert held(store) == [f"there/uploads/{name}.txt" for name in ("comets", "refunds", "walrus")]


@pytest.mark.parametrize("then", ["serve", "index"])
def test_an_upload_that_was_cut_off_is_indexed_later(store, tmp_path, then):
    with write_lock(store.backend), server(tmp_path) as client:  # The lock holds the upload's run back.
        client.post("/library", files={"files": ("walrus.txt", b"A walrus.")})
        client.process.kill()
    if then == "index":
        assert cli_json("index")["added"] == 1
    with server(tmp_path) as client:
        assert eventually(lambda: found(client, "walrus", "vector"))


@pytest.mark.parametrize("stopped_at", ["Reading", "Embedding", "OCR"])
def test_a_server_finishes_a_sync_that_was_stopped(store, notes, tmp_path, stopped_at):
    def progress(name, total):
        if name.startswith(stopped_at):
            raise KeyboardInterrupt
        return int

    with pytest.raises(KeyboardInterrupt):
        store.index(write(notes, {"scan.pdf": scan_of(pdf("A walrus eats clams."))}), progress=progress)
    with server(tmp_path) as client:
        eventually(lambda: len(found(client, "anything", "vector")) == 4, 60)
        eventually(lambda: not store.has_unfinished_work())


def test_a_server_does_not_read_the_scans_that_a_run_was_told_to_leave(store):
    store.index(write(Path("docs"), {"scan.pdf": scan_of(pdf("A walrus."))}), ocr=False, spaces=["minilm"])
    assert not store.has_unfinished_work() and store.resume() == []


def test_a_name_that_is_not_text_does_not_stop_the_watcher(notes, tmp_path):
    cli("index", notes)
    with server(tmp_path, "serve", "--watch") as client:
        write(notes, {"first.txt": "A lantern."})
        eventually(lambda: found(client, "lantern"))
        write(notes, {os.fsdecode(b"caf\xe9.txt"): "x"})
        eventually(lambda: "not valid UTF-8" in client.log.read_text())
        write(notes, {"walrus.txt": "A walrus."})
        assert eventually(lambda: found(client, "walrus"))


def test_a_crash_in_the_background_is_shown_and_the_thread_goes_on(store, monkeypatch, caplog):
    app = create_app(store.gateway, store, store.settings)
    with TestClient(app, "http://127.0.0.1") as client:
        with monkeypatch.context() as fault:
            fault.setattr(store, "resume", lambda **_: 1 / 0)
            upload(client, {"a.txt": b"A walrus."})
        assert "Indexing failed" in client.get("/library").text and "ZeroDivisionError" in caplog.text
        upload(client, {"b.txt": b"A lantern."})
        assert len(held(store)) == 2 and client.get("/readyz").is_success


def test_a_server_whose_thread_has_died_is_not_ready(store):
    with TestClient(create_app(store.gateway, store, store.settings, watch=id), "http://127.0.0.1") as client:
        reply = eventually(lambda: (reply := client.get("/readyz")).is_error and reply)
    assert reply.status_code == 503 and "watching thread has died" in reply.text
