"""docker-compose.yml, as Compose itself reads it, with its services' commands run as processes."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.metadata import version
from pathlib import Path

import httpx
import psutil
import pytest
import yaml

from bench.harness import free_port, kill
from pincite.settings import load_settings
from tests.helpers import ROOT, eventually, need, pdf, write

KEY = "a-long-random-text"
CLUSTER = ["--profile", "cluster", "--env-file", "deploy/cluster.env"]
LLM = ["--profile", "llm", "--env-file", "deploy/llm.env"]


def compose(*options, **environment):
    found = shutil.which("docker-compose", path=f"{ROOT / '.venv-compose/bin'}{os.pathsep}{os.environ['PATH']}")
    command = [need(found, "docker-compose"), *options, "config", "--format", "json"]
    return subprocess.run(command, cwd=ROOT, env=os.environ | environment, capture_output=True, text=True)


def services(*options, **environment):
    done = compose(*options, PINCITE_SERVER_API_KEY=KEY, **environment)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


def test_the_key_is_required_and_every_port_is_on_loopback():
    assert "PINCITE_SERVER_API_KEY" in compose().stderr and compose().returncode
    assert services().keys() == {"gateway", "indexer", "retriever"}
    every = services(*CLUSTER, *LLM)
    assert {port["host_ip"] for each in every.values() for port in each.get("ports", [])} == {"127.0.0.1"}
    assert [name for name, each in every.items() if "healthcheck" not in each] == ["llm-pull", "milvus-chown"]
    assert re.findall(r"(?m)^USER (\w+)", (ROOT / "Dockerfile").read_text()) == ["pincite"]


def test_each_profile_is_used_by_the_other_services():
    cluster, llm = services(*CLUSTER), services(*LLM)
    assert cluster["indexer"]["environment"]["PINCITE_RAY_ADDRESS"] == "ray://ray-head:10001" and "ray-head" in cluster
    assert cluster["retriever"]["environment"]["PINCITE_MILVUS_URL"] == "http://milvus:19530" and "milvus" in cluster
    settings = load_settings(llm["gateway"]["volumes"][0]["source"])
    [replica] = settings.models[settings.ask.model]
    assert replica.base_url.startswith("http://llm:") and replica.model in llm["llm-pull"]["command"]


def test_milvus_has_its_etcd_compacted():
    milvus = services(*CLUSTER)["milvus"]
    mounts = {mount["target"]: mount["source"] for mount in milvus["volumes"]}
    settings = yaml.safe_load(Path(mounts[milvus["environment"]["ETCD_CONFIG_PATH"]]).read_text())
    assert settings["auto-compaction-mode"] == "revision" and settings["quota-backend-bytes"] == 4 * 2**30
    assert settings["auto-compaction-retention"] == "1000"  # etcd takes it as a string


def test_milvus_is_the_version_of_its_client_and_owns_its_volume():
    cluster = services(*CLUSTER)
    milvus = cluster["milvus"]
    assert milvus["image"].partition(":v")[2].split(".")[:2] == version("pymilvus").split(".")[:2]
    assert milvus["depends_on"]["milvus-chown"]["condition"] == "service_completed_successfully"
    job = cluster["milvus-chown"]
    assert job["volumes"][0] in milvus["volumes"] and job["command"][-1] == job["volumes"][0]["target"]


@pytest.mark.parametrize("backend", ["embedded", "milvus"], indirect=True)
def test_the_services_commands_work_together(notes, tmp_path, backend):
    declared = services(PINCITE_DOCUMENTS=str(notes))  # the Milvus fixture's URL goes in as deploy/cluster.env's does
    ports = {"8787": str(free_port()), "8788": str(free_port())}

    def as_process(service, words):
        """Mounts become folders, hosts become loopback, and the image's own variables are added."""
        swaps = {"0.0.0.0": "127.0.0.1", "//gateway:": "//127.0.0.1:", **ports}
        for mount in service["volumes"]:
            swaps[mount["target"]] = mount["source"] if mount["type"] == "bind" else str(tmp_path / mount["source"])

        def swapped(text):
            return re.sub("|".join(map(re.escape, swaps)), lambda found: swaps[found[0]], text)

        environment = {
            name: swapped(value) for name, value in {"PINCITE_STORE": "/store", **service["environment"]}.items()
        }
        program = shutil.which(words[0], path=Path(sys.executable).parent)
        return {"args": [program, *map(swapped, words[1:])], "env": os.environ | environment}

    assert "PINCITE_STORE=/store" in (ROOT / "Dockerfile").read_text()
    with ExitStack() as stack:
        for name in ("gateway", "indexer", "retriever"):
            service = declared[name]
            stack.callback(kill, psutil.Popen(**as_process(service, service["command"])))
            check = as_process(service, service["healthcheck"]["test"][1:])
            eventually(lambda check=check: subprocess.run(**check, capture_output=True).returncode == 0, 60)
        client = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{ports['8787']}", trust_env=False))
        assert client.post("/v1/search", json={"query": "walrus"}).status_code == 401
        client.headers["authorization"] = f"Bearer {KEY}"
        write(notes, {"new.pdf": pdf("First.", "A walrus eats clams.")})

        def found():
            hits = client.post("/v1/search", json={"query": "sea mammal", "mode": "vector"}).json().get("hits")
            return hits and hits[0]["page"] == 2 and hits[0]

        hit = eventually(found, 60)
        assert "walrus" in client.get("/?q=walrus").text
        assert client.get(f"/documents/{hit['document_id']}/pages/2.jpg").headers["content-type"] == "image/jpeg"
