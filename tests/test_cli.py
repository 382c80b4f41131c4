import re
import subprocess
import sys
from pathlib import Path

import pytest

import pincite
from pincite.cli.servers import EXAMPLES
from pincite.cli.terminal import print_table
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
        assert EXAMPLES["/"][1] in client.get("/").text
        expected = ["working days", "toe-in", "ready for bread", "Thermal camera"]
        for query, words in zip(EXAMPLES["/"][:4], expected, strict=True):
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


@pytest.mark.parametrize(
    ("settings", "message"),
    [("fusion = 'rank'", "under a line that says [search]"), ("[index]\nignore = '*.csv'", "as ['*.csv']")],
)
def test_a_key_in_the_wrong_place_or_shape(settings, message):
    write(Path(), {"pincite.toml": settings})
    assert message in cli("status", status=1).stderr


def test_a_newcomers_mistakes(notes):
    assert "no file or folder" in cli("index", "ntoes", status=1).stderr and not Path(".pincite").exists()
    write(notes, {"LICENSE.gpl": "Plain text.", "keywords/mine.txt": "Mine."})
    assert "ends in .txt" in cli("index", notes / "LICENSE.gpl", notes / "comets.txt", status=3).stderr
    assert cli_json("index")["failed"] == {}
    assert f"Did you mean {notes / 'comets.txt'}?" in cli("remove", "comets.txt", status=1).stderr
    assert "Nothing matches well" in cli("search", "zzqqxx").stderr
    assert "Quote it" in cli("search", "comet", "--path", "notes/bread.txt", "notes/comets.txt").stderr
    assert "already has a folder named keywords" in cli("index", notes, "--store", notes, status=1).stderr
    assert "--rerank" in cli("help", "search").stdout


def test_another_store_among_the_documents_is_passed_over(store, notes):
    with pincite.open(write(notes / "inner", {"a.txt": "A walrus."})) as inner:
        inner.add("one", "Text.")
    report = store.index(notes)
    assert (report.added, report.skipped) == (4, {"another store": 1})


def test_what_people_read(sample_store, notes):
    def said(*arguments):
        return cli(*arguments, "--store", sample_store.folder).stdout

    assert re.search(r"minilm .* serves text", listed := said("spaces", "list")) and "e5-small" in listed
    assert "No answer found" in said("ask", "Who won the World Cup in 1966?")
    assert said("why", "refund", "--path", "absent.pdf").startswith("Not indexed.")
    assert "no traces" in cli("traces").stdout
    write(notes, {".hidden": "", **{f"empty{number}.txt": "" for number in range(32)}})
    assert "Skipped: 1 hidden" in cli("index", notes).stdout
    assert "Skipped  1 hidden" in (status := cli("status").stdout) and "and 2 more" in status


def test_a_table_shows_every_cell_whole_and_as_text(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    print_table([["[red]a[/] :smile:", None], ["漢字\x1b", "word " * 60]])
    assert capsys.readouterr().out.splitlines() == ["[red]a[/] :smile:  -", f"漢字\ufffd{' ' * 13}{' word' * 60}"]
