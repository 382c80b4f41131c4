"""The manual's examples run, and its links lead somewhere."""

import base64
import dataclasses
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from PIL import Image

from pincite.cli import cli
from pincite.settings import Settings, load_settings
from tests.helpers import ROOT, SAMPLE, copy_sample, write

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[a-z]*/README.md")]
NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def run(*arguments):
    return subprocess.check_output([sys.executable, "-P", *arguments], text=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_settings_and_python(page):
    text = page.read_text("utf-8")
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        file = page.parent / (target or page.name)
        assert file.exists(), target
        headings = re.findall(r"(?m)^#+ (.*)", file.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], anchor
    for settings in blocks(page, "toml"):
        load_settings(write(Path(), {"example.toml": settings}) / "example.toml")
    copy_sample()
    snippets = re.findall(r"```python\n(.*?)```(?:\n+```text\n(.*?)```)?", text, re.DOTALL)
    for code, shown in snippets if page.name != "clients.md" else []:  # test_clients.py runs those
        printed = run("-c", code)
        assert printed
        if shown:  # int8 sums differ a little from one processor to another
            assert NUMBER.sub("0", printed).split() == NUMBER.sub("0", shown).split()
            ours, theirs = ([float(each) for each in NUMBER.findall(output)] for output in (printed, shown))
            assert ours == pytest.approx(theirs, rel=0.15, abs=0.03)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("pipeline", "(handbook.pdf, page 2)"),
        ("ask", "[1] handbook.pdf"),
        ("tickets", "tickets/3"),
        ("tenants", "five days.\nGLOBEX_KEY sees 1 document: Refunds are paid within thirty"),
    ],
)
def test_each_example_runs(name, words):
    assert words in run(ROOT / "examples" / f"{name}.py")
    assert {file.stem for file in ROOT.glob("examples/*.py")} == {
        "pipeline",
        "ask",
        "tickets",
        "plugin",
        "tenants",
        "chatbot",
    }


def test_the_readme_shows_a_real_answer():
    [session] = blocks(ROOT / "README.md", "console")
    copy_sample()
    *_, printed = (run("-m", *shlex.split(command)) for command in re.findall(r"(?m)^\$ (.*)", session))
    assert printed == re.sub(r"(?m)^\$ .*\n", "", session)


def test_the_chatbot_has_ten_lines_and_takes_a_follow_up():
    file, typed = (
        ROOT / "examples/chatbot.py",
        "What is the yearly fee for a household?\nAnd for a community group?\n\n",
    )
    printed = subprocess.check_output(
        [sys.executable, "-P", file, SAMPLE / "handbook.pdf"], input=typed, encoding="utf-8"
    )
    assert re.findall(r"\*\*(.*)\*\*", printed) == ["£65", "£90"] and "[1] handbook.pdf, page 1" in printed
    assert len(list(filter(None, file.read_text("utf-8").splitlines()))) <= 10


def test_the_notebook_runs_and_draws_marked_pages():
    notebook = nbclient.execute(nbformat.read(ROOT / "examples/notebook.ipynb", 4), cwd=".")
    results = [each.data for cell in notebook.cells for each in cell.get("outputs", []) if "data" in each]
    _, found, answer, verdict = results
    assert found["text/html"].count("<img") == 2 and "£65" in answer["text/html"]
    picture = base64.b64decode(re.search('base64,([^"]*)', answer["text/html"])[1])
    red, _, blue = np.asarray(Image.open(io.BytesIO(picture)), int).transpose(2, 0, 1)
    assert 0.01 < np.mean(red - blue > 40) < 0.2
    assert re.search(r"£65\. \[1\].*£20\. \[unsupported\]", verdict["text/plain"])


def test_the_pipeline_example_has_a_chat_model_write_from_its_sources(provider):
    write(Path(), {"pincite.toml": "[ask]\nmodel = 'chat'\n" + provider.table("chat", "a")})
    assert run(ROOT / "examples/pipeline.py", SAMPLE, "TL-0417") == "Hello there\n"
    assert "Thermal camera" in provider.calls["a"][0]["messages"][0]["content"]


@pytest.mark.parametrize("stage", ["gateway", "indexer", "retriever", "web"])
def test_each_file_that_a_lesson_names_exists(stage):
    named = re.findall(r"`([\w/]+\.(?:py|sql|html|js)|[\w/]+/)`", (ROOT / stage / "README.md").read_text("utf-8"))
    paths = [path.as_posix() + "/" * path.is_dir() for path in ROOT.glob("*/pincite_*/**/*")]
    exercises = ("letters.py", "lyrics.py")
    assert [
        name for name in named if not (name.endswith(exercises) or any(path.endswith(f"/{name}") for path in paths))
    ] == []


def test_the_manual_names_every_command_and_setting():
    commands, keys = ((ROOT / "docs" / name).read_text("utf-8") for name in ("cli.md", "settings.md"))
    assert [name for name in cli.commands.keys() - {"help"} if f"`pincite {name}" not in commands] == []
    tables = [field.name for field in dataclasses.fields(Settings) if field.name != "folder"]
    assert [name for name in tables if f"[{name}" not in keys] == []
