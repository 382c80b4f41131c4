import os
import shutil

import pytest
from hypothesis import settings

import pincite
from bench.harness import serving
from tests.helpers import NOTES, SAMPLE, need, peer_python, server, write
from tests.provider import Provider

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")
for name in [name for name in os.environ if name.startswith("PINCITE_")]:
    del os.environ[name]


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def store(tmp_path):
    with pincite.open(tmp_path / ".pincite") as opened:
        yield opened


@pytest.fixture
def notes(tmp_path):
    return write(tmp_path / "notes", NOTES)


@pytest.fixture(scope="session")
def sample_store(tmp_path_factory):
    with pincite.open(tmp_path_factory.mktemp("sample") / ".pincite") as opened:
        opened.index(SAMPLE, spaces=["minilm", "dinov2-small"])
        yield opened


@pytest.fixture(scope="session")
def sample_server(sample_store):
    with server(sample_store.folder.parent) as client:
        yield client


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = need(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="session")
def _provider():
    with Provider() as running:
        yield running
        running.shutdown()


@pytest.fixture
def provider(_provider):
    _provider.reset()
    return _provider


@pytest.fixture(scope="session")
def real_chat():
    """The settings for an alias, `chat`, on a real chat server."""
    model = "HuggingFaceTB/SmolLM2-135M-Instruct"
    command = [peer_python("reference").with_name("transformers"), "serve", model, "--dtype", "float32"]
    with serving([*command, "--host", "127.0.0.1", "--port", "{port}"], "/health") as (url, _):
        yield f"[[models.chat]]\nprotocol = 'openai'\nmodel = '{model}'\nbase_url = '{url}/v1'\n"
