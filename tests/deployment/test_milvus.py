"""What only the Milvus back end has. The tests marked `both_backends` cover what it shares with the embedded one."""

import itertools
import random
import time
from pathlib import Path

import pytest

import pincite
from bench.engines import MilvusLite
from pincite_gateway.errors import IndexDown
from pincite_indexer.backends.milvus import publisher
from pincite_indexer.backends.milvus.server import Server
from tests.helpers import NOTES, cli, cli_json, eventually, names, pdf, server, write

pytestmark = pytest.mark.parametrize("backend", ["milvus"], indirect=True)
MODES = ["keyword", "vector", "hybrid"]


def everything(store, query="comet dough refunds walrus"):
    return {mode: sorted((hit.path, hit.text) for hit in store.search(query, mode=mode, k=100).hits) for mode in MODES}


def test_an_existing_store_moves_with_no_embedding_and_can_move_back(notes, monkeypatch):
    with monkeypatch.context() as embedded:
        embedded.delenv("PINCITE_MILVUS_URL")
        with pincite.open() as store:
            store.index(notes)
            before, vectors = everything(store), store.search("astronomy", mode="vector").hits
    with pincite.open() as store:
        with pytest.raises(IndexDown, match="does not hold this store yet"):
            store.search("comet")
        report = store.index()
        assert (report.embedded, report.unchanged, report.complete) == (0, 3, True) and everything(store) == before
        moved = store.search("astronomy", mode="vector").hits
        assert [hit.score for hit in moved] == pytest.approx([hit.score for hit in vectors], abs=1e-5)
        store.remove(notes / "comets.txt")
        assert not list(store.folder.glob("keywords/*")) and not list(store.folder.glob("vectors/*"))
    monkeypatch.delenv("PINCITE_MILVUS_URL")
    with pincite.open() as store:
        assert sorted(names(store.search("astronomy"))) == ["bread.txt", "refunds.txt"]


def test_a_stateless_retriever_needs_no_files_and_changes_nothing(store, notes):
    with pincite.open("stateless") as stateless:
        assert stateless.search("comet").hits == []
        store.index(write(notes, {"a.pdf": pdf("First page.", "A walrus eats clams."), "broken.pdf": b"no"}))
        assert (
            everything(stateless) == everything(store)
            and stateless.ask("what does a walrus eat?").citations[0].quote_boxes
        )
        assert vars(stateless.status()) == vars(store.status()) | {"store": str(stateless.folder)}
        assert stateless.read("a.pdf", 2).passages[0].text == "A walrus eats clams."
        with pytest.raises(pincite.PinciteError, match="follow another store"):
            stateless.add("mine", "Text.")
        store.remove(notes / "a.pdf")
        assert everything(stateless) == everything(store) and stateless.catalog.documents.all() == []


def test_another_stores_collections_are_neither_read_nor_written(store, notes, monkeypatch):
    store.index(notes)
    with monkeypatch.context() as own:
        own.setenv("PINCITE_MILVUS_PREFIX", f"{store.settings.milvus.prefix}_other")
        cli("index", write(Path("other"), {"a.txt": "A walrus."}), "--store", "second")
    assert "milvus.prefix" in cli("search", "comet", "--store", "second", status=1).stderr
    with pincite.open("second") as second, pytest.raises(pincite.PinciteError, match="follow another store"):
        second.index()
    assert len(store.search("comet").hits) == 3


def test_with_milvus_down_searches_get_503_and_indexing_resumes(notes, tmp_path, monkeypatch):
    (stateless := tmp_path / "stateless").mkdir()
    with MilvusLite(tmp_path / "milvus") as own:
        monkeypatch.setenv("PINCITE_MILVUS_URL", own.url)
        with pincite.open() as store, server(stateless, "serve", "--only", "retriever") as client:

            def search():
                return client.post("/v1/search", json={"query": "walrus"})

            def progress(name, total):
                name.startswith("Embedding") and own.kill()
                return int

            store.index(notes)
            assert len(search().json()["hits"]) == 3
            (notes / "bread.txt").unlink()
            report = store.index(write(notes, {"walrus.txt": "A walrus eats clams."}), progress=progress)
            assert report.embedded == 1 and "Milvus" in report.unsent and not report.complete
            started, reply = time.monotonic(), search()
            assert (reply.status_code, reply.json()["error"]["code"]) == (503, "index_unavailable")
            assert "Milvus cannot be used: it does not answer" in reply.text and str(own.port) not in reply.text
            assert time.monotonic() - started < 15 and client.get("/healthz").is_success
            assert client.get("/readyz").status_code == 503 and store.status().backlog == 0
            write(notes, {"lantern.txt": "A lantern."})
            assert "the next run sends them" in cli("index", status=3).stderr

            own.start()
            eventually(lambda: search().is_success)
            assert any("have not reached the index" in note for note in cli_json("search", "walrus")["notes"])
            assert cli_json("index")["embedded"] == 0
            found = search().json()
            assert found["coverage"] == 1 and not found["notes"]
            assert [Path(hit["path"]).name for hit in found["hits"]][:1] == ["walrus.txt"] and len(found["hits"]) == 4


def test_a_run_that_stops_at_any_call_loses_nothing(store, notes, monkeypatch):
    """An edit is sent one call further each time. A search sees each document whole, as it was or as it is."""
    monkeypatch.setattr(publisher, "STEP", 2)
    store.index(notes)
    call, chance = Server._on, random.Random(0)
    for allowed in range(0, 18, 2):
        text = f"A walrus, number {allowed}."
        write(notes, dict.fromkeys(chance.sample(sorted(NOTES), 2), text))
        calls = itertools.count()

        def failing(server, name, method, allowed=allowed, calls=calls, **arguments):
            if method in ("upsert", "delete") and next(calls) >= allowed:
                raise IndexDown("Scripted.")
            return call(server, name, method, **arguments)

        with monkeypatch.context() as fault:
            fault.setattr(Server, "_on", failing)
            store.index(notes)
        with pincite.open(f"stateless{allowed}") as stateless:
            assert sorted(names(stateless.search("comet dough refunds walrus", mode="keyword"))) == sorted(NOTES)
            assert store.index(notes).complete
            assert everything(stateless)["vector"] == sorted((str(file), file.read_text()) for file in notes.iterdir())


def test_a_stateless_retriever_that_searches_during_a_move_knows_each_chunks_document(notes, monkeypatch):
    with monkeypatch.context() as embedded:
        embedded.delenv("PINCITE_MILVUS_URL")
        with pincite.open() as store:
            for name in [*NOTES, "refunds.txt"]:  # so that the first document has the last chunk
                store.add(name, NOTES[name])
    monkeypatch.setattr(publisher, "STEP", 1)
    commit = publisher.Publisher._commit
    with pincite.open() as store, pincite.open("stateless") as stateless:
        monkeypatch.setattr(
            publisher.Publisher, "_commit", lambda *a, **k: (commit(*a, **k), stateless.search("refunds"))
        )
        store.index()
        hits = stateless.search("comet dough refunds").hits
        owners = {hit.chunk_id: stateless.reader().summary().chunks.owner(hit.chunk_id) for hit in hits}
    assert len(hits) == 3 and owners == {hit.chunk_id: hit.document_id for hit in hits}


def test_lost_collections_are_filled_again_from_the_catalog(store, notes):
    store.index(notes)
    before = everything(store)
    for name in ("chunks", "records"):
        store.backend._server.drop(name)
        with pytest.raises(IndexDown):
            store.search("comet")
        assert store.index().embedded == 0 and everything(store) == before


def test_what_is_longer_than_a_varchar_is_kept_whole(store):
    chance = random.Random(0)
    filler = "".join(f"Entry {chance.getrandbits(200):x} {chance.getrandbits(200):x}.\n\n" for _ in range(700))
    store.add("long", f"# {'Title ' * 20_000}\n\n{filler}A walrus.", {"blob": chance.randbytes(100_000).hex(), "n": 1})
    hit = store.search("walrus", metadata={"n": 1}).hits[0]
    assert hit.text.endswith("A walrus.") and hit.explanation["page"].score == 1


@pytest.mark.parametrize("literal", ['"', "%", "_", "\\", "<-", "') or id > 0 or ('", "→", "f" * 128])
def test_no_text_is_a_filter(store, literal):
    store.index(write(Path("docs"), {"a.txt": f"Before {literal} after.", **NOTES}))
    hits = store.search(literal if " " not in literal else f'"{literal}"', mode="keyword").hits
    assert [Path(hit.path).name for hit in hits if "literal" in hit.explanation] == ["a.txt"]


def test_bad_settings_and_the_doctor(notes):
    assert "must look like" in cli("status", status=1, PINCITE_MILVUS_URL="milvus.db").stderr
    assert "single underscores" in cli("status", status=1, PINCITE_MILVUS_PREFIX="my-docs").stderr
    with pincite.open() as store:
        store.index(notes)
    assert "milvus: holds 3 chunks" in cli("doctor").stdout
