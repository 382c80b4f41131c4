"""Metadata comes from the user and from front matter, is on every hit, and can be filtered on."""

import asyncio
import subprocess
import sys
import zipfile
from datetime import date, datetime
from pathlib import Path

import pytest

import pincite
from pincite.adapters import metadata_of
from pincite.server.mcp import create_server
from pincite_indexer.readers.front_matter import front_matter
from pincite_retriever.metadata_filter import metadata_matcher
from tests.helpers import cli, cli_json, eventually, names, pdf, server, write

NOTE = (
    "---\ntenant: globex\ntags: [sea, ice]\nyear: 2021\nsigned: 2024-03-31\nauthor: {name: Ann}\n---\nA walrus dives.\n"
)
OWN = {"tenant": "globex", "tags": ["sea", "ice"], "year": 2021, "signed": "2024-03-31"}


def found(store, **filters):
    return {hit.name: hit.metadata for hit in store.search("walrus", k=50, **filters).hits}


@pytest.mark.both_backends
def test_what_was_set_on_a_folder_lasts_and_the_deepest_path_wins(store):
    docs = write(Path("docs"), {"a.txt": "A walrus eats.", "sub/b.txt": "A walrus sleeps."})
    store.index(write(Path("docs2"), {"z.txt": "A walrus sings."}))
    store.index(docs / "sub", metadata={"team": "hr"})
    store.index(docs, metadata={"tenant": "acme", "team": "it", "since": date(2020, 1, 2)})
    write(docs, {"a.txt": "A walrus eats clams.", "sub/new.md": NOTE})
    store.index()
    outer = {"tenant": "acme", "team": "it", "since": "2020-01-02"}
    inner = outer | {"team": "hr"}
    assert found(store) == {"a.txt": outer, "b.txt": inner, "new.md": OWN | inner, "z.txt": {}}
    assert found(store, metadata={"tenant": "globex"}) == {}
    for mode in ("keyword", "vector"):
        assert names(store.search("walrus sleeps", k=1, mode=mode, metadata={"team": ["it", "law"]})) == ["a.txt"]
    store.remove(docs)
    store.index(docs)
    assert found(store) == {"a.txt": {}, "b.txt": {}, "new.md": OWN, "z.txt": {}}


@pytest.mark.both_backends
def test_a_change_reads_and_embeds_nothing_and_another_reader_sees_it_at_once(store, backend, caplog):
    docs = write(Path("docs"), {"a.md": NOTE})
    store.index(docs, metadata={"tenant": "acme"})
    with pincite.open("stateless" if backend == "milvus" else store.folder) as other:
        [before] = other.search("walrus", metadata={"tenant": "acme"}).hits
        assert found(other, metadata={"tenant": "initech"}) == {}
        report = store.index(docs, metadata={"tenant": "initech"})
        assert (report.unchanged, report.updated, report.embedded, report.metadata_changed) == (1, 0, 0, 1)
        [after] = other.search("walrus", metadata={"tenant": "initech"}).hits
        assert (after.chunk_id, after.metadata["tenant"]) == (before.chunk_id, "initech")
        assert found(other, metadata={"tenant": "acme"}) == {}
        assert store.index(docs / "a.md", metadata={"tenant": None}).metadata_changed == 0
        assert "tenant was not set on" in caplog.text
        assert store.index(docs, metadata={"tenant": None}).metadata_changed == 1 and found(other) == {"a.md": OWN}


@pytest.mark.both_backends
@pytest.mark.parametrize("is_old_store", [False, True])
def test_the_kept_text_of_a_damaged_file_changes_its_tenant_too(release, is_old_store):
    docs = write(Path("docs"), {"a.pdf": pdf("A walrus eats clams."), "2023/a.pdf": pdf("A yak.")})
    if is_old_store:
        release.run("import pincite\nwith pincite.open() as store: store.index('docs')")
    with pincite.open() as store:
        store.index(docs, metadata={"tenant": "acme"})
        assert store.index(write(docs, {"a.pdf": b"no"})).failed
        store.index(docs, metadata={"tenant": "globex"})
        assert found(store) == {"docs/a.pdf": {"tenant": "globex"}, "2023/a.pdf": {"tenant": "globex"}}


def test_a_resumed_run_has_the_metadata_of_the_stopped_one(store):
    def stop(name, total):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.index(write(Path("docs"), {"a.md": NOTE}), metadata={"tenant": "acme"}, progress=stop)
    store.resume()
    assert found(store) == {"a.md": OWN | {"tenant": "acme"}}


def test_a_watch_gives_new_files_the_metadata_that_their_folder_has_by_then(store):
    docs = write(Path("docs"), {"a.txt": "A walrus eats."})
    with subprocess.Popen([sys.executable, "-m", "pincite", "index", docs, "--watch", "--set", "t=1"]) as watch:
        try:
            eventually(lambda: found(store) == {"a.txt": {"t": "1"}}, 120)
            store.index(docs, metadata={"t": "2"})
            write(docs, {"b.txt": "A walrus sleeps."})
            eventually(lambda: found(store) == {"a.txt": {"t": "2"}, "b.txt": {"t": "2"}})
        finally:
            watch.terminate()


def test_a_file_with_metadata_is_still_a_file_and_an_archive_takes_none_from_its_members(store):
    docs = write(Path("docs"), {"a.md": NOTE.replace("\n", "\r\n")})
    with zipfile.ZipFile(docs / "b.zip", "w") as archive:
        archive.writestr("inner.md", NOTE.replace("dives", "swims"))
    store.index(docs)
    store.add("c", NOTE.replace("dives", "rests"), {"tenant": "acme", "year": None, "citation": "forged"})
    added = {"tenant": "acme", "tags": ["sea", "ice"], "signed": "2024-03-31", "citation": "forged"}
    assert found(store) == {"a.md": OWN, "b.zip": {}, "c": added}
    assert [each.has_file for each in store.reader().documents()] == [True, True, False]
    [hit] = store.search("walrus", path="c").hits
    assert (metadata_of(hit)["tenant"], metadata_of(hit)["citation"]) == ("acme", hit.citation)


@pytest.mark.parametrize(
    ("yaml", "warning"),
    [
        ("Only prose between two rules.", ""),
        ("title: a: b", "not valid YAML"),
        ("day: 2024-02-30", "not valid YAML"),
        ("a: " + "[" * 2000, "not valid YAML"),
        ("a: &a [x]\nb: *a", "alias"),
        ("a: " + "x" * 30_000, "shorten"),
    ],
    ids=range(6),
)
def test_front_matter_that_cannot_be_used_gives_a_warning(yaml, warning):
    metadata, given = front_matter(f"---\n{yaml}\n---\nText.")
    assert metadata == {} and warning in given and bool(given) == bool(warning)


@pytest.mark.parametrize(
    ("condition", "matching", "others"),
    [
        ("2024", [2024, "2024", 2024.0, [1, 2024]], [None, 2023, [], "02024"]),
        (7, [7, "7"], ["007", 7.5]),
        (True, [True, "true"], [1, False]),
        ("acme", ["acme"], ["ACME", "acme ", None]),
        (["a", "b"], ["a", ["c", "b"]], ["c", None]),
        ([], [], ["a", None, []]),
        (date(2024, 3, 31), ["2024-03-31"], ["2024-03-30"]),
        ({"$gte": "9", "$lt": 100}, [9, "10", 99.5, [1, 50]], [8, "100", "ten", "nan", None, [1, 200], "2024-03-31"]),
        ({"$gt": 0}, [1, "1e3"], [True, 0, "-1"]),
        ({"$gt": "9007199254740992"}, ["9007199254740993"], [9007199254740992]),
        (
            {"$lte": "2024-03-31"},
            ["2024-03-31", "2024-03-31T23:00:00", "2023-12-01"],
            ["2024-04-01", 2020, "2024-02-30"],
        ),
        (
            {"$gt": datetime(2024, 3, 31, 12)},
            ["2024-03-31T11:00:00-02:00", "2024-04-01"],
            ["2024-03-31T13:00:00+02:00"],
        ),
        ({"$ne": "draft"}, ["final", None, ["a"]], ["draft", ["a", "draft"]]),
        ({"$gte": 1, "$ne": [2, 3]}, [1, 4], [2, 3, None]),
    ],
)
def test_values_lists_and_ranges(condition, matching, others):
    matches = metadata_matcher({"key": condition})
    assert [each for each in matching + others if matches({} if each is None else {"key": each})] == matching


@pytest.mark.parametrize(
    "condition", [None, {}, {"gte": 1}, {"$gte": "soon"}, {"$lt": "2024-13-01"}, {"$gt": [1]}, {"$gt": True}, [None]]
)
def test_a_filter_that_means_nothing_is_refused_even_by_an_empty_store(store, condition):
    with pytest.raises(pincite.InvalidRequest, match="metadata 'year' must"):
        store.search("walrus", metadata={"year": condition})


def test_the_command_line_http_and_mcp_take_the_same_filters(store, tmp_path):
    for year in ("999", "2022", "2023"):
        write(Path(year), {"report.txt": f"A walrus was seen in {year}."})
    store.index("999", metadata={"year": 999, "tag": "a"})
    store.index("2022", metadata={"year": 2022, "old": True})
    cli("index", "2023", "--set", "year=2023", "--set", "tag=a", "--set", "tag = b")
    assert "metadata of 1 document" in cli("index", "2022", "--unset", "old", "--set", "tag=c").stdout
    expected = {"2022/report.txt": {"year": 2022, "tag": "c"}, "2023/report.txt": {"year": "2023", "tag": ["a", "b"]}}
    wanted = {"year": {"$gte": 1000}, "tag": ["a", "c"]}
    where = [f"--where={each}" for each in ("year>=1000", "tag=a", "tag = c", "year!=2000")]
    assert {hit["name"]: hit["metadata"] for hit in cli_json("search", "walrus", *where)["hits"]} == expected
    reply = asyncio.run(create_server(store).call_tool("search", {"query": "walrus", "metadata": wanted}))
    assert {hit["citation"].split(",")[0]: hit["metadata"] for hit in reply.structured_content["hits"]} == expected
    with server(tmp_path) as client:
        hits = client.post("/v1/search", json={"query": "walrus", "metadata": wanted}).json()["hits"]
        assert {hit["name"]: hit["metadata"] for hit in hits} == expected
        assert "2022/report.txt" in client.get("/?q=walrus").text
        assert client.get(f"/documents/{hits[0]['document_id']}/file").text == hits[0]["text"]
        refused = client.post("/v1/search", json={"query": "walrus", "metadata": {"year": {"$from": 1}}})
        assert refused.status_code == 400 and "$gte" in refused.json()["error"]["message"]
    assert "Name the files" in cli("index", "--set", "a=b", status=2).stderr
    assert "KEY=VALUE" in cli("index", "999", "--set", "a", status=2).stderr
