"""Each mistake is refused in words that name it, and changes nothing."""

from pathlib import Path

import pytest

import pincite
from pincite_gateway.errors import PinciteError
from tests.helpers import cli, photo, write

OPENAI = "[[models.a]]\nprotocol = 'openai'\nmodel = 'm'\n"
SPACE = "[spaces.mine]\ndimension = {}\n[[spaces.mine.embedders]]\nid = 'e'\nalias = '{}'\n"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        (OPENAI, "needs `base_url`"),
        (OPENAI + "base_url = 'localhost:11434'", "must look like"),
        (OPENAI + "base_url = 'http://a'\nprecision = 'float32'", "for protocol 'local' only"),
        (OPENAI + "base_url = 'http://a'\napi_key_env = 'sk-123'", "never the key itself"),
        (OPENAI.replace("openai", "ollama"), "use one of openai, plugin, local"),
        ("search.fusion = 'rrf'", "use one of score, rank"),
        (SPACE.format(384, "minilm") + "[[spaces.mine.embedders]]\nid = 'e'\nalias = 'minilm'", "the same id"),
        (SPACE.format(384, "absent"), r"Add a \[\[models.absent"),
        (SPACE.format(768, "minilm"), "makes vectors of 384"),
        (SPACE.format(384, "minilm") + "revision = 'v2'", "is set in its"),
        (SPACE.format(384, "minilm") + "modalities = ['image']", "takes no image"),
        (SPACE.format(384, "minilm") + f"max_tokens = 32\nquery_prefix = '{'word ' * 30}'", "leaves no room"),
        ("folder = 'docs'", "--store"),
    ],
)
def test_settings(settings, words):
    write(Path(), {"pincite.toml": settings})
    with pytest.raises(PinciteError, match=words):
        pincite.embed(pincite.EmbedRequest("", "mine", "text"))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda store: store.search("a", mode="fuzzy"), "no mode 'fuzzy'"),
        (lambda store: store.search("a", offset=995), "from 0 to 990"),
        (lambda store: store.search(image=photo(1), rerank=True), "no words"),
        (lambda store: store.search("a", after="31/03/2024"), "year-month-day"),
        (lambda store: store.add("a", "Text.", {"tags": ["x"]}), "must be a text, a number"),
        (lambda store: store.add("a", "x" * 2**26 + "x"), "over the limit"),
        (lambda store: store.index(), "knows no folder"),
        (lambda store: store.read("absent.pdf"), "No indexed file"),
    ],
)
def test_calls(store, call, words):
    with pytest.raises(PinciteError, match=words):
        call(store)
    assert store.status().documents == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["search", "a", "--where", "team"], "KEY=VALUE"),
        (["ask", "a", "--chat", "--json"], "Give one"),
        (["traces", "1", "--clear"], "takes no ID"),
        (["replay", "1", "--model", "a", "--compare", "a,b"], "not both"),
        (["spaces", "compare"], "two spaces"),
    ],
)
def test_commands(sample_store, arguments, words):
    assert words in cli(*arguments, "--store", sample_store.folder, status=2).stderr


@pytest.mark.parametrize(
    ("questions", "words"),
    [
        (None, "neither corpus.jsonl nor questions.jsonl"),
        ('{"question": "a", "file": "absent.txt"}', "does not exist"),
        ('{"question": "a", "file": "comets.txt", "pages": []}', "no question with a label"),
    ],
)
def test_labelled_sets(notes, questions, words):
    write(notes, {"questions.jsonl": questions} if questions else {})
    assert words in cli("eval", notes, status=2).stderr


def test_pages_that_point_at_what_is_gone(sample_server):
    assert "no longer at hand" in sample_server.get("/?picture=0123").text
    assert "no longer in the store" in sample_server.get("/?like=999999").text
    places = [
        sample_server.post("/picture", files={"picture": photo(seed, (64, 64))}).headers["location"]
        for seed in range(9)
    ]
    assert [sample_server.get(place).status_code for place in (places[0], places[-1])] == [404, 200]
