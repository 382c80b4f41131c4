"""Answers from a chat model that can see."""

import base64
import io
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pymupdf
import pytest
from PIL import Image

import pincite
from pincite_gateway.ruler import Ruler
from pincite_retriever.answer.generative.prompt import PICTURE_TOKENS
from tests.helpers import SAMPLE, cli_json, on_disk, saved, server, write
from tests.provider import chat

SUNFLOWER = "a sunflower"


@pytest.fixture
def asking(provider):
    @contextmanager
    def asking(folder, says, settings="vision = true"):
        write(Path(), {"pincite.toml": provider.table("chat", "a") + f"[ask]\nmodel = 'chat'\n{settings}"})
        provider.scripts["a"] = lambda body: chat(body, says)
        with pincite.open(folder) as store:
            yield store

    return asking


def parts_sent(provider, kind):
    content = provider.calls["a"][-1]["messages"][-1]["content"]
    return [part[kind] for part in content if part["type"] == kind] if isinstance(content, list) else []


def pictures_sent(provider):
    urls = [part["url"].removeprefix("data:image/jpeg;base64,") for part in parts_sent(provider, "image_url")]
    return [Image.open(io.BytesIO(base64.b64decode(url)), formats=["JPEG"]) for url in urls]


@pytest.mark.both_backends
def test_a_figure_is_sent_and_can_be_cited_but_is_never_called_checked(asking, sample_store, provider):
    with asking(sample_store.folder, 'It has yellow petals [1: "petals"]. The moon is cheese.') as store:
        answer = store.ask(SUNFLOWER)
    assert answer.answer == "It has yellow petals. [1] [from a picture, not checked] The moon is cheese. [unsupported]"
    assert [(each.citations, each.supported) for each in answer.sentences] == [([1], False), ([], False)]
    [citation] = answer.citations
    assert (citation.kind, citation.quote, citation.quote_boxes) == ("figure", "", citation.boxes) and citation.boxes
    assert '"passage":1' in parts_sent(provider, "text")[0] and "winning entry" in parts_sent(provider, "text")[0]
    assert (
        pictures_sent(provider)[0].size
        == Image.open(io.BytesIO(sample_store.reader().details(citation.chunk_id).picture)).size
    )


def test_without_vision_no_picture_is_sought_or_sent(asking, sample_store, provider):
    with asking(sample_store.folder, "Yes.", "") as store:
        assert store.ask(SUNFLOWER).answer is None
        store.ask("When is the repair café?")
    assert isinstance(provider.calls["a"][-1]["messages"][-1]["content"], str)


def test_a_failed_model_leaves_a_picture_unanswered(asking, sample_store, provider):
    with asking(sample_store.folder, "") as store:
        provider.scripts["a"] = lambda body: (500, {})
        answer = store.ask(SUNFLOWER)
    assert answer.answer is None and "chat model failed" in answer.notes[0]


@pytest.mark.parametrize("name", ["sign.png", "sign.pdf"])
def test_the_picture_that_a_passage_was_read_from_is_sent(asking, provider, name):
    sign, document = (SAMPLE / "pictures/yard-sign.png").read_bytes(), pymupdf.open()
    page = document.new_page()
    page.insert_textbox((72, 72, 523, 200), "The yard was swept and painted in the spring. " * 6)
    page.insert_image((72, 250, 392, 470), stream=sign)
    with asking(".pincite", "Bring lamps, toys and radios [1][2].") as store:
        store.index(write(Path("docs"), {name: sign if "png" in name else document.tobytes()}), spaces=["minilm"])
        answer = store.ask("What should I bring to the repair café?")
    assert [each.modality for each in answer.citations] == ["text", "image"] and answer.sentences[0].supported
    [picture] = pictures_sent(provider)
    assert picture.width / picture.height == pytest.approx(320 / 220, 0.01)


def test_pictures_fit_the_budget_and_a_remote_gateways_limit_and_reach_no_trace(asking, provider, tmp_path):
    sign, chance = np.array(Image.open(SAMPLE / "pictures/yard-sign.png").convert("RGB")), np.random.default_rng(0)
    noisy = {  # Noise makes a picture large in bytes.
        f"{number}.png": saved(Image.fromarray(np.hstack([sign, chance.integers(0, 256, (440, 200, 3), np.uint8)])))
        for number in range(4)
    }
    question = "What should I bring to the repair café?"
    with asking(".pincite", "Lamps [1].", "vision = true\ncontext_tokens = 1000") as store:
        store.index(write(Path("docs"), noisy), spaces=["minilm"])
        store.ask(question)
    texts = [provider.calls["a"][-1]["messages"][0]["content"], *parts_sent(provider, "text")]
    assert len(pictures_sent(provider)) == 1 and sum(map(Ruler(0).count, texts)) + PICTURE_TOKENS <= 1000

    with asking(".pincite", "Lamps [1]."), server(tmp_path, "serve", "--only", "gateway", "--store", "far") as gateway:
        assert cli_json("ask", question, PINCITE_GATEWAY_URL=str(gateway.base_url))["model"] == "chat"
    assert len(pictures_sent(provider)) == 3
    for folder in (".pincite", "far"):
        assert "answer" in {each["kind"] for each in cli_json("traces", "--store", folder)["traces"]}
        assert b"data:image" not in on_disk(folder)
