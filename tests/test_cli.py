import subprocess
import sys
from pathlib import Path

import pytest

import pincite
from pincite.cli.servers import EXAMPLES
from tests.helpers import NOTES, cli, cli_json, server, write


def test_index_search_and_status(notes):
    write(notes, {"broken.pdf": b""})
    run = cli("index", notes, status=3)
    assert "broken.pdf: it is empty" in run.stderr and "Embedding 3 chunks" in run.stderr and "3 added" in run.stdout
    assert "1. notes/comets.txt, line 1" in cli("search", "comet", "tail").stdout.replace("\\", "/")
    assert "broken.pdf" in cli("status").stdout
    status = cli_json("status")
    assert (status["documents"], status["chunks"], status["backlog"]) == (3, 3, 0)


def test_the_store_may_be_named_in_three_ways(notes):
    cli("--store", "elsewhere", "index", notes)
    assert cli_json("status", PINCITE_STORE="elsewhere") == cli_json(
        "status", "--store", "elsewhere", PINCITE_STORE="no"
    )
    assert "pincite index" in cli("search", "comet", status=1).stderr and not Path(".pincite").exists()


@pytest.mark.parametrize(
    "arguments", [["search"], ["search", "x", "--mode", "fuzzy"], ["index", ".", "--space", "nope"]]
)
def test_bad_usage_exits_with_2(arguments):
    assert "Error" in cli(*arguments, status=2).stderr


def test_a_document_cannot_drive_the_terminal_in_any_locale():
    cli("index", write(Path("docs"), {"é.txt": "café \x1b]0;owned\x07 [red]comet[/red] and other words"}), LC_ALL="C")
    shown = cli("search", "comet", LC_ALL="C").stdout
    assert "\x1b" not in shown and "café" in shown and "[red]comet" in shown


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("[policy]\nmax_body_byte = 1", "no key `policy.max_body_byte`. Did you mean `max_body_bytes`?"),
        ("[[models.a]]\nprotocol = 'local'\nmodle = 'x'", "Did you mean `model`?"),
        ("[models.a]\nprotocol = 'local'\nmodel = 'x'", "write [[models.a]]"),
        ("[policy]\nmax_body_bytes = 0", "greater than 0"),
        ("[policy", "not TOML"),
    ],
)
def test_a_mistake_in_the_settings_is_explained(settings, message):
    write(Path(), {"pincite.toml": "\ufeff" + settings})
    assert message in cli("index", ".", status=1).stderr


def test_the_demo_answers_its_own_examples(tmp_path):
    with server(tmp_path, "demo", "--no-browser") as client:
        assert EXAMPLES[1] in client.get("/").text
        expected = ["working days", "toe-in", "ready for bread", "Hybrid search", "Thermal camera", "green cupboard"]
        for query, words in zip(EXAMPLES, expected, strict=True):
            assert words in client.post("/v1/search", json={"query": query}).json()["hits"][0]["text"]
    assert not Path(".pincite").exists()


def test_it_works_in_a_script_with_no_main_guard_inside_an_event_loop(notes):
    script = (
        "import asyncio, pincite\nprint('once')\nasync def go():\n"
        "    store = pincite.open(); store.index('notes'); print(store.search('comet').hits[0].text)\nasyncio.run(go())"
    )
    write(Path(), {"script.py": script})
    printed = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["once", NOTES["comets.txt"]]


def test_help_imports_nothing_heavy():
    imported = cli("--help", PYTHONPROFILEIMPORTTIME="1").stderr
    assert "click" in imported and not any(name in imported for name in ("faiss", "onnx", "fastapi", "numpy"))


def test_the_public_names():
    assert dir(pincite) == sorted(pincite.__all__) and all(hasattr(pincite, name) for name in pincite.__all__)
    assert {"open", "embed", "EmbedRequest", "EmbedResult", "EmbeddingSpace", "EmbedderConfig"} <= set(pincite.__all__)
