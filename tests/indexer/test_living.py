"""A store that follows its folder, forgets on request, and shares itself."""

import json
import random
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import tantivy

import pincite
from bench import kills
from pincite_indexer import readers
from pincite_indexer.backends.embedded import keyword_index, keyword_writing
from pincite_indexer.pipeline.lock import write_lock
from pincite_retriever.query.keywords import keywords_of
from tests.helpers import NOTES, cli, cli_json, eventually, names, on_disk, pdf, scan_of, server, write

pytestmark = pytest.mark.both_backends

MODES = ["keyword", "vector", "hybrid"]


def test_add_remove_add_and_restart(notes):
    with pincite.open() as store:
        store.index(notes)
        assert store.remove(notes / "comets.txt") == 1 and (notes / "comets.txt").exists()
        write(notes, {"walrus.txt": "A walrus eats clams."})
        assert store.index().added == 1  # a sync of the known folders does not bring the other back
    with pincite.open() as store:
        for mode in MODES:
            for name in ("refunds.txt", "bread.txt", "walrus.txt"):
                assert names(store.search((notes / name).read_text(), mode=mode))[0] == name
            assert "comets.txt" not in names(store.search(NOTES["comets.txt"], mode=mode))
        store.index(notes / "comets.txt")
        assert names(store.search("comet")).count("comets.txt") == 1


def test_removing_one_of_two_copies_keeps_the_other(store, notes):
    store.index(write(notes, {"copy.txt": NOTES["comets.txt"]}))
    store.remove("notes/comets.txt")
    assert [names(store.search("comet", mode=mode))[0] for mode in MODES] == ["copy.txt"] * 3
    with pytest.raises(pincite.PinciteError, match="Nothing was removed"):
        store.remove("notes/copy.txt", "notes/typo.txt")
    assert store.remove("notes") == 3 and store.index().added == 0


def test_remove_leaves_no_trace_and_gives_space_back(notes, tmp_path):
    secret = "".join(
        f"# Part {number}\nThe zanzibar file, number {number}. {'Padding. ' * 50}\n" for number in range(200)
    )
    write(notes, {"private/a.md": secret, "private/b.pdf": scan_of(pdf("A scanned zanzibar letter."))})
    cli("index", notes)
    cli("ask", "what is the zanzibar file?")
    size = len(on_disk(tmp_path / ".pincite"))
    with server(tmp_path) as client:
        assert client.post("/v1/search", json={"query": "zanzibar", "mode": "keyword"}).json()["hits"]
        assert cli_json("remove", notes / "private") == {"removed": 2}
        assert all(
            "zanzibar" not in client.post("/v1/search", json={"query": "zanzibar", "mode": mode}).text for mode in MODES
        )
        left = on_disk(tmp_path / ".pincite")
    assert b"anzibar" not in left and len(left) < size / 2


@pytest.mark.embedded
@pytest.mark.parametrize("alone", [True, False])
def test_remove_leaves_no_trace_in_a_large_store_either(store, notes, monkeypatch, alone):
    """Whether the document has a segment of the keyword index to itself, or shares one."""
    monkeypatch.setattr(keyword_index, "REWRITE_BELOW_CHUNKS", 0)
    monkeypatch.setattr(keyword_index, "MAX_DELETED_SHARE", 1)

    def held():
        """Deleted entries count too. No segment may lie on disk that the index has let go of."""
        searchers = {level: tantivy.Index.open(str(level)).searcher() for level in store.folder.glob("keywords/*s")}
        assert all(len(list(level.glob("*.term"))) == each.num_segments for level, each in searchers.items())
        return [each.doc_freq("text", "zanzibar") for each in searchers.values()]

    alone and store.index(notes)
    store.index(write(notes, {"secret.txt": "Zanzibar."}))
    assert held() == [1, 1]
    store.remove(notes / "secret.txt")
    assert held() == [0, 0] and len(store.search("comet dough refunds", mode="keyword").hits) == 3


@pytest.mark.embedded
def test_a_removal_writes_one_shard_again_and_single_additions_make_few_shards(store, monkeypatch):
    monkeypatch.setattr(keyword_writing, "SHARD_CHUNKS", 20)

    def segments():
        return {file.name for file in store.folder.glob("keywords/chunks/*.term")}

    for number in range(60):
        store.add(f"{number}", f"Walrus number {number}.")
    before = segments()
    store.remove("7")
    assert 3 <= len(before) <= 10 and len(before - segments()) == 1
    assert len(store.search("walrus", mode="keyword", k=100).hits) == 59


@pytest.mark.embedded
@pytest.mark.parametrize("seed", range(3))
def test_after_each_removal_keywords_score_as_in_an_index_built_anew(store, monkeypatch, tmp_path, seed):
    """Edits leave marked entries in segments of all sizes, which a removal then rewrites."""
    monkeypatch.setattr(keyword_index, "REWRITE_BELOW_CHUNKS", 0)
    monkeypatch.setattr(keyword_index, "MAX_DELETED_SHARE", 1000)
    monkeypatch.setattr(keyword_writing, "SHARD_CHUNKS", 5 + 4 * seed)
    chance, words = random.Random(seed), ["comet", "dough", "walrus", "refund", "clam", "v1.2", "ledger"]

    def text():
        return "".join(
            f"# Part {number}\n{' '.join(chance.choices(words, k=150))}\n" for number in range(chance.randint(1, 3))
        )

    def scores(backend):
        keywords = keywords_of(" ".join(words), (), ("en",))
        return [
            search(keywords, 1000, None)
            for search in (backend.keywords().search_chunks, backend.keywords().search_pages)
        ]

    for step in range(4):
        edited = {f"{chance.randrange(12)}.md": text() for _ in range(5)}
        store.index(*(write(Path("docs"), edited) / name for name in edited))
        store.add(f"own {step}", text())
        store.remove(Path("docs", chance.choice([*edited])))
        store.backup(tmp_path / str(step))
        with pincite.open(tmp_path / str(step)) as anew:
            assert scores(store.reader()) == [pytest.approx(each, rel=1e-3) for each in scores(anew.reader())]


@pytest.mark.embedded
def test_a_known_file_that_has_lost_its_reader_is_reported_and_kept(store, notes, monkeypatch):
    store.index(notes / "comets.txt")
    monkeypatch.delitem(readers._BY_SUFFIX, ".txt")
    assert "unsupported type (.txt)" in store.index().failed[str(notes / "comets.txt")]
    assert names(store.search("comet")) == ["comets.txt"]


def test_editing_one_page_embeds_only_that_page(store):
    pages = [f"This is page {number}, which says a little about item {number * 7}." for number in range(120)]
    store.index(write(Path("docs"), {"a.pdf": pdf(*pages)}))
    pages[60] = "This page now speaks of walruses."
    assert (
        store.index(write(Path("docs"), {"a.pdf": pdf(*pages)})).embedded == 1
        and store.search("walrus").hits[0].page == 61
    )


@pytest.mark.embedded
def test_ignore_patterns(notes):
    write(Path(), {"pincite.toml": "[index]\nignore = ['drafts/']", "notes/drafts/a.txt": "x"})
    assert cli_json("index", notes)["skipped"] == {"ignored": 1}
    write(notes, {".pinciteignore": "\ufeff*.txt\r\n!bread.txt\r\n"})
    assert cli_json("index")["removed"] == 2


@pytest.mark.embedded
def test_one_absent_folder_does_not_hold_up_the_others(notes):
    cli("index", notes, write(Path("drive"), {"a.txt": "Walrus."}))
    Path("drive").rename("away")
    write(notes, {"new.txt": "New."})
    assert "drive mounted" in cli("index", status=3).stderr and cli_json("status")["documents"] == 5


def test_callers_add_replace_and_remove_their_own_documents(tmp_path):
    with server(tmp_path) as client, pincite.open() as store:

        def found(**more):
            return [hit["path"] for hit in client.post("/v1/search", json={"query": "printer", **more}).json()["hits"]]

        store.add("tickets/1", "The printer is jammed.", {"team": "it", "year": 2024})
        assert (
            client.put(
                "/v1/documents/tickets/2", json={"text": "A printer order.", "metadata": {"team": "buying"}}
            ).json()["added"]
            == 1
        )
        assert sorted(found()) == ["tickets/1", "tickets/2"] and found(metadata={"team": "it"}) == ["tickets/1"]
        assert len(cli_json("search", "printer", "--where", "year=2024")["hits"]) == 1
        assert store.add("tickets/1", "The printer works.", {"team": "buying"}).updated == 1
        assert found(metadata={"team": "it"}) == [] and "works" in client.get("/?q=printer").text
        assert client.delete("/v1/documents/tickets").status_code == 404
        assert client.delete("/v1/documents/tickets/2").json() == {"removed": 1} and found() == ["tickets/1"]
        assert client.put("/v1/documents//etc/a.txt", json={"text": "x"}).status_code == 400


def test_a_second_writer_is_told_who_holds_the_store_and_waits(store, notes):
    with ThreadPoolExecutor(1) as threads:
        with write_lock(store.backend):
            with pytest.raises(pincite.PinciteError, match=r"being written by process \d+"):
                store.add("a", "text", timeout=0.1)
            second = threads.submit(store.index, notes)
            assert not threading.Event().wait(0.3) and not second.done() and store.search("comet").hits == []
        assert second.result().added == 3


def test_watch_follows_the_folder(notes):
    command = [sys.executable, "-m", "pincite", "index", notes, "--watch"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as watcher, pincite.open() as store:
        try:
            eventually(lambda: store.search("comet", mode="vector").hits)
            (notes / "comets.txt").unlink()
            write(notes, {"deep/walrus.txt": "A walrus."})
            eventually(
                lambda: set(names(store.search("walrus", mode="vector"))) == {"walrus.txt", "bread.txt", "refunds.txt"}
            )
        finally:
            watcher.send_signal(signal.SIGINT)
        assert b"Traceback" not in watcher.communicate(timeout=20)[1]


@pytest.mark.embedded
def test_serve_can_watch(notes, tmp_path):
    cli("index", notes)
    with server(tmp_path, "serve", "--watch") as client:
        write(notes, {"walrus.txt": "A walrus."})
        assert eventually(lambda: "walrus.txt" in client.post("/v1/search", json={"query": "walrus"}).text)


@pytest.mark.embedded
def test_a_backup_made_during_a_run_opens_elsewhere_with_no_embedding(store, notes):
    store.index(notes)
    store.index(
        write(notes, {"new.txt": "New."}),
        progress=lambda name, _: ("Embed" in name and cli("backup", "copy") and int) or int,
    )
    assert "not empty" in cli("backup", "copy", status=2).stderr
    with pincite.open(Path("copy").rename("données 索引")) as copy:
        assert names(copy.search("astronomy", mode="vector"))[0] == "comets.txt"
        report = copy.index(notes.rename("moved"))
        assert (report.added, report.embedded) == (4, 1)


@pytest.mark.embedded
def test_a_catalog_put_back_from_a_plain_copy_does_not_meet_newer_indexes(notes):
    cli("index", notes)
    old = Path(".pincite/catalog.sqlite").read_bytes()
    cli("index", write(notes, {"a.txt": "A walrus."}))
    Path(".pincite/catalog.sqlite").write_bytes(old)
    cli("index", write(notes, {"a.txt": "A lantern."}))
    assert cli_json("search", "A lantern.", "--mode", "vector")["hits"][0]["score"] > 0.999


@pytest.mark.embedded
def test_a_store_of_a_newer_format_is_left_untouched(notes):
    cli("index", notes)
    file = Path(".pincite/catalog.sqlite")
    file.write_bytes(file.read_bytes()[:63] + b"\x63" + file.read_bytes()[64:])  # user_version, in SQLite's header
    before = on_disk(Path(".pincite"))
    assert "Upgrade Pincite" in cli("index", notes, status=1).stderr and on_disk(Path(".pincite")) == before


@pytest.mark.embedded
@pytest.mark.parametrize("room", [150_000, 400_000])
def test_a_full_disk_loses_nothing(notes, room, monkeypatch):
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)  # its own file would not fit
    pytest.importorskip("resource")
    cli("index", notes)
    write(notes, {f"{number}.txt": f"Note {number}. " + "Padding. " * 100 for number in range(150)})
    # Not by preexec_fn, which forks this process: gRPC's threads, left by other tests, can abort the copy.
    limit = f"import resource, runpy; resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    command = [sys.executable, "-c", f"{limit}; runpy.run_module('pincite', run_name='__main__')", "index"]
    full = subprocess.run(command, capture_output=True, text=True)
    assert full.returncode == 1 and "disk" in full.stderr and "Traceback" not in full.stderr
    assert "comets.txt" in json.dumps(cli_json("search", "comet")["hits"][0]) and cli_json("index")["chunks"] == 303


@pytest.mark.embedded  # test_milvus.py stops a run at each of its calls
def test_kills_at_random_moments_lose_nothing():
    assert kills.run(12) >= 3
