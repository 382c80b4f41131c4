"""Embedding spaces, `pincite.embed`, and their routes."""

import base64
import dataclasses
from pathlib import Path

import numpy as np
import orjson
import pytest

import pincite
from pincite import EmbedderConfig, EmbeddingSpace, EmbedRequest
from tests.helpers import cosine, write


def space_of(*embedders, name="mine", dimension=384, **more):
    lines = [f"[spaces.{name}]", f"dimension = {dimension}", *(f"{key} = {value!r}" for key, value in more.items())]
    for number, embedder in enumerate(embedders):
        fields = {"id": f"e{number}", "alias": "minilm"} | embedder
        lines += [f"[[spaces.{name}.embedders]]", *(f"{key} = {value!r}" for key, value in fields.items())]
    write(Path(), {"pincite.toml": "\n".join(lines)})


def test_a_result_carries_its_request_its_space_and_its_embedder():
    result = pincite.embed(EmbedRequest(request_id="r-7", space_id="minilm", input="refunds"))
    assert result.request_id == "r-7"
    assert (result.space.id, result.space.version, result.space.dimension) == ("minilm", 1, 384)
    assert (result.space.metric, result.space.normalization, result.space.document_lane) == ("cosine", "l2", "text")
    assert result.embedder in result.space.embedders and "query" in result.embedder.roles
    [vector] = result.vectors
    assert vector.embedder_id == result.embedder.id
    assert len(vector.values) == 384 and np.linalg.norm(vector.values) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("space", ["minilm", "e5-small"])
def test_http_and_python_give_the_same_result(sample_server, space):
    body = {"request_id": "9", "space_id": space, "input": {"type": "text", "text": "refunds"}}
    expected = orjson.loads(orjson.dumps(pincite.embed(EmbedRequest("9", space, "refunds"))))
    assert sample_server.post("/v1/embed", json=body).json() == expected


def test_capabilities_list_whole_descriptors(sample_server, store):
    offered = {each["id"]: each for each in sample_server.get("/v1/capabilities").json()["spaces"]}
    assert {"minilm", "e5-small", "multilingual"} <= offered.keys()
    assert EmbeddingSpace.from_json(offered["e5-small"]) == store.gateway.space("e5-small")
    assert offered["e5-small"]["document_lane"] == "text"


def test_queries_and_documents_may_have_different_embedders():
    space_of({"roles": ["query"], "query_prefix": "about comets: "}, {"roles": ["document"]})
    result = pincite.embed(EmbedRequest("1", "mine", "tails"))
    assert result.embedder.id == "e0"
    assert (
        result.vectors[0].values == pincite.embed(EmbedRequest("1", "minilm", "about comets: tails")).vectors[0].values
    )
    documents = pincite.open().gateway.embed_documents("mine", ["tails"])
    assert documents.embedder.id == "e1" and cosine(documents.matrix[0], result.vectors[0].values) < 0.9


@pytest.mark.parametrize(
    ("embedders", "request_", "message"),
    [
        ([{}], ("nope", "x"), "no space 'nope'.*minilm"),
        ([{}], ("mine", b"\x89PNG"), "no query embedder for image"),
        ([{"roles": ["document"]}], ("mine", "x"), "no query embedder for text"),
        ([{}, {"roles": ["query"]}], ("mine", "x"), r"2 query embedders for text input \(e0, e1\)"),
        ([{}], ("mine", " "), "empty"),
        ([{}], ("mine", "\ud800"), "not valid Unicode"),
        ([{}], ("mine", "x" * 100_001), "limit is 100,000"),
    ],
)
def test_a_request_that_cannot_be_met_is_refused(embedders, request_, message):
    space_of(*embedders)
    with pytest.raises(pincite.InvalidRequest, match=message):
        pincite.embed(EmbedRequest("1", *request_))


def test_an_image_for_a_text_space_is_a_400(sample_server):
    image = {"type": "image", "data": base64.b64encode(b"picture").decode()}
    reply = sample_server.post("/v1/embed", json={"request_id": "1", "space_id": "minilm", "input": image})
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "no_embedder")


@pytest.mark.parametrize(
    ("modalities", "lane"), [(["text"], "text"), (["image"], "image"), (["image", "text"], "text"), ([], None)]
)
def test_the_document_lane_is_the_first_modality_that_the_space_embeds(modalities, lane):
    embedders = [EmbedderConfig(each, ("document",), (each,), "m", None, {}, each) for each in modalities]
    queries = EmbedderConfig("q", ("query",), ("text", "image"), "m", None, {}, "q")
    space = EmbeddingSpace("s", 1, 4, "cosine", "l2", (*embedders, queries))
    assert pincite.DOCUMENT_EMBEDDING_MODALITIES == ("text", "image")
    assert space.document_lane == dataclasses.asdict(space)["document_lane"] == lane


def test_a_plan_with_no_lane_is_refused_before_any_work(notes):
    space_of({"roles": ["query"]})
    with pincite.open() as store:
        with pytest.raises(pincite.InvalidRequest, match="neither text nor image"):
            store.index(notes, spaces=["minilm", "mine"])
        assert (store.status().documents, store.status().spaces) == (0, [])


def test_a_space_with_only_an_image_lane_passes_over_text(notes):
    with pincite.open() as store:
        report = store.index(notes, spaces=["dinov2-small"])
        assert report.complete and (report.chunks, report.embedded, store.status().backlog) == (3, 0, 0)
