"""Installed as a user would, outside the checkout, with none of the extras."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx

from bench.harness import serving
from tests.helpers import ROOT, need

UV = [sys.executable, "-m", "uv", "--quiet"]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_demo_runs_from_a_wheel_and_from_a_git_url(tmp_path):
    git, source = need(shutil.which("git"), "git"), tmp_path / "source"
    for name in run(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, source / name)
    for step in (
        ["init"],
        ["add", "."],
        ["-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-m", "All"],
    ):
        run(git, *step, cwd=source)
    run(*UV, "build", "--wheel", source, "--out-dir", "dist")
    run(*UV, "venv", "--python", sys.executable, "venv")
    programs = tmp_path / "venv" / ("Scripts" if os.name == "nt" else "bin")
    for wanted in (next(Path("dist").glob("*.whl")), f"pincite @ git+{source.as_uri()}"):
        run(
            *UV,
            "pip",
            "install",
            "--python",
            "venv",
            "--reinstall-package",
            "pincite",
            "-c",
            source / "constraints.txt",
            wanted,
        )
        installed = {line.split("==")[0] for line in run(*UV[:-1], "pip", "freeze", "--python", "venv").splitlines()}
        assert "faiss-cpu" in installed
        assert not installed & {"torch", "ray", "pymilvus", "langchain-core", "llama-index-core"}
        with serving([programs / "pincite", "demo", "--no-browser", "--port", "{port}"], "/readyz") as (url, _):
            assert "handbook.pdf" in httpx.get(f"{url}/?q=refund", trust_env=False, timeout=60).text
            assert httpx.get(f"{url}/static/style.css", trust_env=False).is_success
    for extra, options in [("ray", ["--ray", "auto"]), ("milvus", [])]:
        environment = os.environ | {"PINCITE_MILVUS_URL": "" if options else "http://127.0.0.1:1"}
        done = subprocess.run(
            [programs / "pincite", "index", "dist", *options], capture_output=True, text=True, env=environment
        )
        assert done.returncode == 1 and f'pip install ".[{extra}]"' in done.stderr
