"""Changing models with no downtime, and a model of the whole store to hold it against."""

import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

import pincite
from pincite_indexer.embedding.condensing import condense
from tests.helpers import NOTES, SAMPLE, cli, cli_json, cosine, server, write

pytestmark = pytest.mark.both_backends

NAMES = st.sampled_from(["a.txt", "b.txt", "c.txt", "d.txt"])
TEXTS = st.sampled_from([*NOTES.values(), "A comet made of bread."])


@pytest.mark.embedded
def test_add_compare_use_undo_and_drop():
    shutil.copytree(SAMPLE / "notes", "docs")
    cli("index", "docs")
    shutil.move("docs", "away")  # a space is filled from the catalog
    cli("spaces", "add", "e5-small")
    compared = cli_json("spaces", "compare")
    assert (
        compared["spaces"] == ["minilm", "e5-small"]
        and compared["generated"]
        and min(compared["found_source"].values()) > 0.5
    )
    assert "bread-oven.md" in cli("spaces", "compare", "-q", "sourdough").stdout
    assert "To undo: pincite spaces use minilm" in cli("spaces", "use", "e5-small").stdout
    assert cli_json("search", "oven")["space"] == "e5-small"
    assert "serves searches" in cli("spaces", "drop", "e5-small", status=2).stderr

    cli("index", write(Path("more"), {"a.txt": "New."}), "--space", "e5-small")
    assert "lacks 1 vector" in cli("spaces", "use", "minilm", status=2).stderr
    cli("spaces", "add", "minilm")
    cli("spaces", "use", "minilm")
    cli("spaces", "drop", "e5-small")
    listed = cli_json("spaces", "list")
    assert [each["id"] for each in listed["spaces"]] == ["minilm"] and "e5-small" in listed["offered"]
    with pincite.open() as store:
        assert store.catalog.database.value("SELECT count(*) FROM vectors") == store.status().chunks


def test_a_switch_under_steady_searching_fails_no_request_and_mixes_nothing(notes, tmp_path):
    cli("index", notes)
    stop = threading.Event()
    with server(tmp_path) as client, ThreadPoolExecutor(2) as threads:

        def search(**more):
            reply = client.post("/v1/search", json={"query": "comet", **more})
            assert reply.status_code == 200, reply.text
            return reply.json()["space"], tuple(hit["explanation"]["vector"]["score"] for hit in reply.json()["hits"])

        def steadily():
            return set(iter(lambda: stop.wait(0.005) or search(), True))

        searchers = [threads.submit(steadily) for _ in range(2)]
        try:
            cli("spaces", "add", "e5-small")
            for space in ("e5-small", "minilm"):
                cli("spaces", "use", space)
                assert search()[0] == space
        finally:
            stop.set()
        assert set.union(*(each.result() for each in searchers)) == {search(space="minilm"), search(space="e5-small")}


@cache
def similarity(gateway, space, text):
    query = gateway.embed(pincite.EmbedRequest("", space, "comet")).vectors[0].values
    passage = condense(text) if space == "minilm" else text
    return float(cosine(query, gateway.embed_documents(space, [passage]).matrix[0]))


class Model(RuleBasedStateMachine):
    """The store must always agree with a dictionary of names and texts, searched by brute force."""

    gateway = None

    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp()).resolve()
        self.folder, self.files, self.space = (
            write(self.home / "docs", {"keep.txt": "Kept."}),
            {"keep.txt": "Kept."},
            "minilm",
        )
        self.store = pincite.open(self.home / "store")
        self.store.index(self.folder)
        Model.gateway = Model.gateway or self.store.gateway

    def teardown(self):
        self.store.close()
        shutil.rmtree(self.home)

    @rule(name=NAMES, text=TEXTS)
    def add_or_edit(self, name, text):
        self.files[name] = text
        self.store.index(write(self.folder, {name: text}) / name)

    @rule(name=NAMES, new=NAMES)
    def rename(self, name, new):
        if name in self.files:
            (self.folder / name).replace(self.folder / new)
            self.files[new] = self.files.pop(name)
            assert self.store.index(self.folder).embedded == 0

    @rule(name=NAMES, by_hand=st.booleans())
    def remove(self, name, by_hand):
        if self.files.pop(name, None):
            (self.folder / name).unlink()
            self.store.remove(self.folder / name) if by_hand else self.store.index(self.folder)

    @rule()
    def reopen(self):
        self.store.close()
        self.store = pincite.open(self.home / "store")

    @rule(space=st.sampled_from(["minilm", "e5-small"]), drop=st.booleans())
    def switch(self, space, drop):
        self.store.add_space(space)
        if (before := self.store.use_space(space)) != space and drop:
            self.store.drop_space(before)
        self.space = space

    @invariant()
    def agrees(self):
        hits = self.store.search("comet", mode="vector").hits
        expected = {name: similarity(self.gateway, self.space, text) for name, text in self.files.items()}
        assert {Path(hit.path).name: hit.score for hit in hits} == pytest.approx(expected, abs=1e-5) and len(
            hits
        ) == len(expected)
        found = sorted((Path(hit.path).name, hit.text) for hit in self.store.search("comet", mode="keyword").hits)
        assert found == sorted((name, text) for name, text in self.files.items() if "comet" in text)


TestModel = Model.TestCase
TestModel.settings = settings(max_examples=8, stateful_step_count=16)
