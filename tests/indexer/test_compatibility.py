"""An index refuses vectors from any other space, and says what differs."""

from dataclasses import replace
from pathlib import Path

import pytest

import pincite
from pincite_gateway.types import Vector
from tests.gateway.test_spaces import space_of
from tests.helpers import MINILM, cli, names, write

pytestmark = pytest.mark.both_backends


@pytest.fixture
def index_and_query(sample_store):
    query = pincite.embed(pincite.EmbedRequest("1", "minilm", "refund"))
    return sample_store.reader(), query


@pytest.mark.parametrize(
    ("fact", "ours", "theirs"),
    [
        ("dimension", 384, 768),
        ("metric", "cosine", "l2"),
        ("normalization", "l2", "none"),
        ("version", 1, 2),
        ("id", "minilm", "other"),
    ],
)
def test_a_query_from_another_space_is_refused_with_both_values(index_and_query, fact, ours, theirs):
    index, query = index_and_query
    assert index.search_vectors(query, 1, None)
    with pytest.raises(pincite.SpaceMismatch, match=f"{fact} {ours!r}.* in the index, but {theirs!r}"):
        index.search_vectors(replace(query, space=replace(query.space, **{fact: theirs})), 1, None)


def test_a_query_from_another_embedder_is_refused_with_both_fingerprints(index_and_query):
    index, query = index_and_query
    other = pincite.embed(pincite.EmbedRequest("1", "e5-small", "refund")).embedder
    with pytest.raises(pincite.SpaceMismatch, match=f"fingerprint {query.embedder.fingerprint}.*{other.fingerprint}"):
        index.search_vectors(replace(query, embedder=other), 1, None)


def test_a_vector_narrower_than_its_descriptor_is_refused(index_and_query):
    index, query = index_and_query
    with pytest.raises(pincite.SpaceMismatch, match=r"384.*has 2"):
        index.search_vectors(replace(query, vectors=(Vector(query.embedder.id, [1.0, 0.0]),)), 1, None)


def test_a_document_embedder_may_not_pose_as_a_query_embedder(notes):
    space_of({"roles": ["query"], "query_prefix": "q: "}, {"roles": ["document"]})
    with pincite.open() as store:
        store.index(notes, spaces=["mine"])
        query = pincite.embed(pincite.EmbedRequest("1", "mine", "comet"))
        with pytest.raises(pincite.SpaceMismatch, match="query fingerprint"):
            store.reader().search_vectors(replace(query, embedder=query.space.embedders[1]), 1, None)


def test_each_write_is_checked(notes, store, monkeypatch):
    embed = store.gateway.embed_documents
    monkeypatch.setattr(store.gateway, "embed_documents", lambda _, texts, probes: embed("e5-small", texts))
    with pytest.raises(pincite.SpaceMismatch, match="document fingerprint"):
        store.index(notes)
    assert store.status().spaces[0].vectors == 0


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("model = 'intfloat/e5-small-v2'", "intfloat/e5-small-v2"),
        (f"model = '{MINILM}'\nprecision = 'float32'", "precision='float32'"),
    ],
)
def test_a_changed_model_is_refused_until_the_change_is_undone(notes, change, named):
    cli("index", notes)
    write(Path(), {"pincite.toml": f"[[models.minilm]]\nprotocol = 'local'\n{change}", "notes/new.txt": "New."})
    for command in (["index", notes], ["search", "comet"]):
        message = cli(*command, status=1).stderr
        assert MINILM in message and named in message and "--space" in message
    Path("pincite.toml").unlink()
    with pincite.open() as store:
        assert store.status().documents == 3
        assert names(store.search("astronomy", mode="vector"))[0] == "comets.txt"
