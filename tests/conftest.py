import io
import os
import shutil
import subprocess
import sys
import textwrap
import uuid
import zipfile
from contextlib import ExitStack
from functools import cache
from types import SimpleNamespace

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

import pincite
from bench.engines import MilvusLite
from bench.harness import serving
from tests.helpers import NOTES, ROOT, SAMPLE, need, peer_python, server, write
from tests.provider import Provider

RELEASE = "de4aec0"

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.differing_executors],
)
settings.load_profile("quick")
for name in [name for name in os.environ if name.startswith("PINCITE_")]:
    del os.environ[name]
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Otherwise each process that a test starts spends a while on idle threads.


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("both_backends") and not metafunc.definition.get_closest_marker(
        "embedded"
    ):
        metafunc.parametrize("backend", ["embedded", "milvus"], indirect=True)


@pytest.fixture(autouse=True)
def backend(request, monkeypatch):
    """Chosen through the environment, so that it holds for the commands and servers that a test starts."""
    name = getattr(request, "param", "embedded")
    if name == "milvus":
        monkeypatch.setenv("PINCITE_MILVUS_URL", request.getfixturevalue("milvus").url)
        monkeypatch.setenv("PINCITE_MILVUS_PREFIX", f"test{uuid.uuid4().hex}")
    return name


@pytest.fixture(scope="session")
def milvus(tmp_path_factory):
    with MilvusLite(tmp_path_factory.mktemp("milvus")) as running:
        yield running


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
def _samples(tmp_path_factory):
    """The sample's store and a server on it, made once for each back end."""
    shared = tmp_path_factory.getbasetemp()
    shared = shared.parent if "PYTEST_XDIST_WORKER" in os.environ else shared
    with ExitStack() as stack:

        @cache
        def store(backend):
            folder, indexed = tmp_path_factory.mktemp("sample") / ".pincite", shared / "sample"
            with FileLock(shared / "sample.lock"), pytest.MonkeyPatch.context() as patch:
                patch.delenv("PINCITE_MILVUS_URL", raising=False)
                with pincite.open(indexed) as first:  # The sample is read and embedded once for all processes.
                    first.index(SAMPLE, spaces=["minilm", "siglip"])
                    first.backup(folder)
            opened = stack.enter_context(pincite.open(folder))
            opened.index(SAMPLE, spaces=["minilm", "siglip"])
            return opened

        @cache
        def client(backend):
            # With Milvus it is a stateless retriever, which has none of the store's files.
            folder = store(backend).folder.parent
            return stack.enter_context(
                server(folder if backend == "embedded" else tmp_path_factory.mktemp("stateless"))
            )

        yield store, client


@pytest.fixture
def sample_store(_samples, backend, monkeypatch):
    monkeypatch.setenv("PINCITE_MILVUS_PREFIX", "sample")
    return _samples[0](backend)


@pytest.fixture
def sample_server(_samples, backend, sample_store):
    return _samples[1](backend)


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The released Pincite, as git has it. `release.run` runs Python with that source in place of today's."""
    folder, git = tmp_path_factory.mktemp("release"), need(shutil.which("git"), "git")
    archive = subprocess.run([git, "archive", "--format=zip", RELEASE], cwd=ROOT, capture_output=True).stdout
    zipfile.ZipFile(io.BytesIO(need(archive, f"a clone that has the commit {RELEASE}"))).extractall(folder)
    source = os.pathsep.join(str(folder / stage) for stage in ("", "gateway", "indexer", "retriever", "web"))

    def run(code):
        environment = os.environ | {"PYTHONPATH": source, "COVERAGE_PROCESS_CONFIG": ""}
        subprocess.run([sys.executable, "-P", "-c", textwrap.dedent(code)], env=environment, check=True)

    return SimpleNamespace(folder=folder, source=source, run=run)


@pytest.fixture(scope="module")  # while it lives, Playwright holds this thread's event loop
def browser():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=20_000)
    names = "chromium-headless-shell", "chromium", "google-chrome"  # The first takes far less time to open a page.
    chromium = need(next(filter(None, map(shutil.which, names)), None), "Chromium on PATH")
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
