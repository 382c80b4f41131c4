"""Other people's clients and servers, against ours."""

import json
import os
import re
import shutil
import subprocess
import sys

import openai
import pytest

import pincite
from tests.helpers import ROOT, cli, need, server

RECIPES = re.findall(r"## (.+)\n(?s:.*?)```(\w+)\n((?s:.*?))```", (ROOT / "docs/clients.md").read_text())


@pytest.mark.parametrize(("name", "language", "code"), RECIPES, ids=[name for name, *_ in RECIPES])
def test_each_recipe_gets_the_right_vector(gateway, name, language, code):
    command = [sys.executable, "-"]
    if language == "js":
        need((ROOT / "tests/clients/node_modules").exists(), "`npm install` in tests/clients")
        command = [need(shutil.which("node"), "Node.js"), "--input-type=module"]
    code = code.replace("8787", str(gateway.base_url.port))
    environment = os.environ | {"PINCITE_SERVER_API_KEY": "sesame"}
    printed = subprocess.check_output(command, input=code, text=True, cwd=ROOT / "tests/clients", env=environment)
    expected = pincite.embed(pincite.EmbedRequest("1", "minilm", "refunds")).vectors[0].values[:3]
    assert json.loads(printed) == pytest.approx(expected, abs=1e-6)


def test_openais_client_streams_and_does_not_retry_a_permanent_failure(gateway, provider):
    with openai.OpenAI(base_url=f"{gateway.base_url}/v1", api_key="sesame") as client:
        stream = client.chat.completions.create(model="pair", messages=[{"role": "user", "content": "Hi"}], stream=True)
        assert "".join(event.choices[0].delta.content for event in stream) == "Hello there"
        provider.reset()
        provider.scripts["a"] = lambda body: {}
        with pytest.raises(openai.InternalServerError):
            client.embeddings.create(model="pair", input="a")
    assert len(provider.calls["a"]) == 1


def test_schemathesis_finds_no_500_and_the_schema_is_true(notes, tmp_path):
    cli("index", notes)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    options = ["--checks", checks, "--max-examples", "10", "--seed", "1", "--phases", "coverage,fuzzing"]
    with server(tmp_path) as client:
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{client.base_url}/openapi.json"]
        run = subprocess.run([*command, *options], capture_output=True, text=True, check=False)
    assert run.returncode == 0 and "passed" in run.stdout, run.stdout[-5000:] + run.stderr


def test_the_reference_page_lists_every_route(sample_server):
    page, paths = sample_server.get("/docs").text, sample_server.get("/openapi.json").json()["paths"]
    assert "/v1/embeddings" in paths and all(path in page for path in paths) and "encoding_format" in page
