"""Installed as a user would, outside the checkout, with none of the extras."""

import os
import platform
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from bench.harness import serving
from tests.helpers import ROOT, need, write

UV = [sys.executable, "-m", "uv", "--quiet"]
VERSION = (ROOT / ".python-version").read_text().strip()
# These are uv's names for each platform that we name.
PLATFORMS = {
    "Linux with glibc 2.28 or later, on x86-64 or ARM64": ["x86_64-manylinux_2_28", "aarch64-manylinux_2_28"],
    "Windows on x86-64": ["x86_64-pc-windows-msvc"],
    "macOS 14 or later on Apple silicon": ["aarch64-apple-darwin"],
}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("name", PLATFORMS)
def test_every_pinned_package_has_a_wheel_for(name):
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": name.split()[1] + ".0"} if "macOS" in name else None
    pinned = {line.split()[0] for line in (ROOT / "constraints.txt").read_text().splitlines()}
    for target in PLATFORMS[name]:
        options = ["--python-platform", target, "--python-version", VERSION, "--only-binary", ":all:"]
        if target != "aarch64-manylinux_2_28":  # There, pip compiles pytrec-eval-terrier for the tests.
            options += ["--extra", "dev"]
        options += ["-c", ROOT / "constraints.txt", "--no-annotate", "--no-header", "-o", "resolved.txt"]
        run(*UV, "pip", "compile", ROOT / "pyproject.toml", *options, env=environment)
        resolved = set(Path("resolved.txt").read_text().split())
        assert resolved and resolved - pinned <= {"faiss-cpu==1.15.1"}  # This is the last for macOS 14.


def test_the_readme_and_a_failed_installation_name_the_platforms(tmp_path):
    for name in ("run.py", "pyproject.toml", "constraints.txt", ".python-version"):
        shutil.copy(ROOT / name, tmp_path)
    no_packages = os.environ | {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "", "PIP_CONFIG_FILE": os.devnull}
    done = subprocess.run([sys.executable, "run.py", "demo"], capture_output=True, text=True, env=no_packages)
    assert done.returncode == 1 and f"This is {platform.platform()}" in done.stderr
    assert runpy.run_path("run.py")["PLATFORMS"] == list(PLATFORMS)
    for text in (done.stderr, (ROOT / "README.md").read_text("utf-8")):
        assert all(words in text for words in [*PLATFORMS, f"Python {VERSION}", "run on Linux x86-64 only"])


@pytest.mark.skipif(os.name == "nt", reason="The stand-in for another Python is a shell script.")
def test_run_py_finds_the_python_that_it_needs_or_says_which_to_install(tmp_path):
    for name in ("run.py", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    write(tmp_path, {".python-version": "3.99\n", "bin/python3.99": '#!/bin/sh\necho "$@" >> asked\n'})

    def start():
        return subprocess.run([sys.executable, "run.py"], capture_output=True, text=True, env={"PATH": "bin"}).stderr

    assert "Install 3.99 beside it, so that `python3.99` runs" in start()
    Path("bin/python3.99").chmod(0o755)
    start()
    assert "-m venv --clear" in Path("asked").read_text()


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
