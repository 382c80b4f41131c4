from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pincite
from pincite_retriever.filters import path_matcher
from pincite_retriever.fusion import RULES, best_first, stretched
from tests.gateway.test_spaces import space_of
from tests.helpers import NOTES, cli_json, names, write

pytestmark = pytest.mark.both_backends

MODES = ["hybrid", "vector", "keyword"]


@pytest.mark.parametrize(
    ("query", "mode", "expected"),
    [
        ("getting my money back", "vector", "handbook.pdf"),
        ("TL-0417", "keyword", "inventory.txt"),
        ("my brakes squeal", "hybrid", "bicycle-repair.pdf"),
    ],
)
def test_each_mode_finds_what_it_is_for(sample_store, query, mode, expected):
    result = sample_store.search(query, mode=mode, k=4)
    scores = [hit.score for hit in result.hits]
    assert names(result)[0] == expected and scores == sorted(scores, reverse=True) and result.coverage == 1


@pytest.mark.parametrize("metric", ["cosine", "dot", "l2"])
def test_vector_scores_equal_brute_force_and_higher_is_better(notes, metric):
    space_of({"alias": "multilingual"}, metric=metric, normalization="none")
    with pincite.open() as store:
        store.index(notes, spaces=["mine"])
        hits = store.search("astronomy", mode="vector").hits
        matrix = store.gateway.embed_documents("mine", [hit.text for hit in hits]).matrix
    query = np.array(pincite.embed(pincite.EmbedRequest("1", "mine", "astronomy")).vectors[0].values)
    expected = {
        "cosine": matrix @ query / np.linalg.norm(matrix, axis=1) / np.linalg.norm(query),
        "dot": matrix @ query,
        "l2": -np.linalg.norm(matrix - query, axis=1),
    }[metric]
    assert hits[0].text == NOTES["comets.txt"] and np.linalg.norm(query) > 2
    assert [hit.score for hit in hits] == pytest.approx(sorted(expected, reverse=True), abs=1e-3)


def test_a_filter_is_applied_inside_the_search(store):
    good = "".join(f"# Comet {number % 40}\nComet tails.\n" for number in range(4000))
    poor = "".join(
        f"# Soup {number}\nBoil the leeks slowly for an hour, and never mind any comet.\n" for number in range(5)
    )
    store.index(write(Path("docs"), {"good.md": good, "poor.md": poor}))
    for mode in MODES:
        assert names(store.search("comet tails", mode=mode, path="poor.md")) == ["poor.md"] * 5
        assert names(store.search("comet tails", mode=mode, path="p*", k=2)) == ["poor.md"] * 2
        nothing = store.search("comet", mode=mode, path="*.pdf")
        assert not nothing.hits and "No indexed file matches" in nothing.notes[0]


@pytest.mark.parametrize("mode", MODES)
def test_k_larger_than_the_store(store, notes, mode):
    assert store.search("comet", mode=mode).hits == []
    store.index(notes)
    assert len(store.search("comet dough refunds", mode=mode).hits) == 3


@pytest.mark.embedded
@pytest.mark.parametrize(
    ("pattern", "matches"),
    [
        *[
            (each, True)
            for each in (
                "*.pdf",
                "report [final].pdf",
                "report*",
                "docs/*.pdf",
                "2024/*",
                "docs/**/*.pdf",
                "docs/",
                "/home/docs/*",
                "*2024*",
            )
        ],
        *[(each, False) for each in ("*.md", "final*", "port [final].pdf", "ocs/*", "/docs/*", "doc*")],
    ],
)
def test_path_patterns(pattern, matches):
    assert path_matcher(pattern)("/home/docs/2024/report [final].pdf") is matches


@given(query=st.text(min_size=1).filter(str.strip) | st.sampled_from(['"', "a:b", "NOT", "(", "*", "\x00"]))
def test_no_query_is_syntax(sample_store, query):
    assert len(sample_store.search(query, k=3).hits) == 3


@pytest.mark.embedded
@pytest.mark.parametrize("fuse", RULES.values())
@given(st.lists(st.dictionaries(st.integers(0, 20), st.floats(-50, 50)), max_size=3))
def test_fusion_keeps_every_candidate_in_order(fuse, rankings):
    fused = best_first(fuse((1, stretched(ranking)) for ranking in rankings))
    assert fused.keys() == {chunk for ranking in rankings for chunk in ranking}
    assert list(fused.values()) == sorted(fused.values(), reverse=True)
    assert all(0 <= score <= 1 + 1e-9 for score in fused.values())


def test_another_process_can_search_while_vectors_are_still_owed(store, notes):
    seen = []

    def progress(name, total):
        if name.startswith("Embedding"):
            seen.append(cli_json("search", "comet"))
        return lambda amount: None

    store.index(notes, progress=progress)
    assert seen[0]["hits"][0]["text"] == NOTES["comets.txt"]
    assert seen[0]["coverage"] == 0 and "0 of 3" in seen[0]["notes"][0]


def test_http_python_and_the_command_line_agree(sample_store, sample_server):
    over_http = sample_server.post("/v1/search", json={"query": "refund", "k": 2, "path": "*.pdf"}).json()
    assert over_http == cli_json("search", "refund", "-k", 2, "--path", "*.pdf", "--store", sample_store.folder)
    assert over_http["hits"][0]["text"] == sample_store.search("refund", k=2, path="*.pdf").hits[0].text
    assert {"path", "page", "text", "modality", "score", "boxes"} <= over_http["hits"][0].keys()


@pytest.mark.parametrize(
    ("body", "param"),
    [
        ({}, "query"),
        ({"query": ""}, "query"),
        ({"query": "a", "k": 0}, "k"),
        ({"query": "a", "mode": "x"}, "mode"),
        ({"query": "a", "top": 1}, "top"),
        ({"query": "a", "space": "e5-small"}, "space"),
    ],
)
def test_a_bad_search_is_a_400_that_names_its_field(sample_server, body, param):
    reply = sample_server.post("/v1/search", json=body)
    assert (reply.status_code, reply.json()["error"]["param"]) == (400, param)
