"""Each mistake is refused in words that name it, and changes nothing."""

from itertools import product
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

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
        (lambda store: store.add("a", "Text.", {"tags": [["x"]]}), "must be a text, a number"),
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


WRONG = [7, ["a"], {"a": ["b"]}, b"a", None, "a\0b", "\udce9", "~no-such-user/a", "a" * 5000, "loop", "loop/a.txt"]
CALLS = {
    **{
        f"search {name}": lambda store, value, name=name: store.search("comet", **{name: value})
        for name in ("path", "type", "after", "metadata", "k", "offset", "mode", "space", "paht")
    },
    "search": lambda store, value: store.search(value),
    "search image": lambda store, value: store.search(image=value),
    "ask": lambda store, value: store.ask(value),
    "ask path": lambda store, value: store.ask("comet", path=value),
    "ask history": lambda store, value: store.ask("comet", history=value),
    "why": lambda store, value: store.why("comet", value),
    "why page": lambda store, value: store.why("comet", "comets.txt", page=value),
    "read": lambda store, value: store.read(value),
    "read page": lambda store, value: store.read("comets.txt", value),
    "add name": lambda store, value: store.add(value, "Text."),
    "add text": lambda store, value: store.add("name", value),
    "add metadata": lambda store, value: store.add("name", "Text.", value),
    "index": lambda store, value: store.index(value),
    "index spaces": lambda store, value: store.index(spaces=value),
    "remove": lambda store, value: store.remove(value),
    "backup": lambda store, value: store.backup(value),
    "add_space": lambda store, value: store.add_space(value),
    "use_space": lambda store, value: store.use_space(value),
    "drop_space": lambda store, value: store.drop_space(value),
    "open": lambda store, value: pincite.open(value).close(),
    "open config": lambda store, value: pincite.open(config=value).close(),
}


def test_every_error_of_a_wrong_argument_is_a_pincite_error(store, notes):
    store.index(notes)
    Path("loop").symlink_to("loop")
    others = []
    for (name, call), value in product(CALLS.items(), WRONG):
        try:
            call(store, value)
        except PinciteError:
            pass
        except Exception as error:
            others.append((name, repr(value)[:20], error))
    assert others == []


@pytest.mark.parametrize(
    "call",
    [
        lambda store: store.add(7, "x"),
        lambda store: store.search("a", path=["*.pdf"]),
        lambda store: store.search("a", metadata={"team": [["it"]]}),
    ],
)
def test_a_wrong_type_is_refused_and_not_guessed_at(store, call):
    with pytest.raises(pincite.InvalidRequest, match="must be"):
        call(store)


def test_a_loop_of_links_is_named():
    Path("loop").symlink_to("loop")
    for arguments in (["index", "loop"], ["status", "--store", "loop"], ["eval", "loop"]):
        assert "form a loop" in cli(*arguments, status=2).stderr


ODD = st.text(
    st.sampled_from([*'´\u0301¨\0~"“”*[]\\/.?_ a', "\u200b", "\ufdfa", "\U0001f600"]) | st.characters(codec="utf-8"),
    max_size=4,
)


@settings(max_examples=25)
@given(query=ODD, path=ODD)
@example(query="´", path="")
@example(query='"\u0301" a', path="")
@example(query="\u0301", path="~\0")
def test_no_query_or_filter_is_a_500(sample_server, query, path):
    replies = [
        *(
            sample_server.post("/v1/search", json={"query": query, **more})
            for more in ({}, {"path": path, "type": path})
        ),
        sample_server.get("/", params={"q": query}),
        sample_server.get("/inside", params={"q": "refund", "file": path}),
    ]
    assert {reply.status_code for reply in replies} <= {200, 400}
