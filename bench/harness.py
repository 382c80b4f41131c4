"""What the benchmarks share: peers' environments, timing a process, and printing a table."""

import os
import socket
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

PEERS = Path(__file__).parent / "peers"
PINCITE = [sys.executable, "-m", "pincite"]
Command = Sequence[str | Path]

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed program has its bytecode, so every side must.
os.environ |= {
    "ANONYMIZED_TELEMETRY": "False",
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_ETAG_TIMEOUT": "86400",  # A mirror may ask for a far longer one, which overflows in the peers.
    "LANCEDB_LOG": "error",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "ORT_DISABLE_TELEMETRY": "1",
}


def peer_python(name: str) -> Path:
    """The Python of an environment that holds bench/peers/NAME.txt and nothing of Pincite's."""
    folder = PEERS.parent.parent / f".venv-{name}"
    python = folder / ("Scripts" if os.name == "nt" else "bin") / "python"
    requirements, installed = PEERS / f"{name}.txt", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print(f"Installing {name} in {folder}", file=sys.stderr)
        venv.create(folder, clear=True, symlinks=os.name != "nt")
        subprocess.run(
            [sys.executable, "-m", "uv", "pip", "install", "-q", "-p", python, "-r", requirements], check=True
        )
        installed.write_text(requirements.read_text())
    return python


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float


def measure(command: Command) -> Run:
    """Wall time, and the highest sum of the resident memory of the process and its children."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.05)
    if process.returncode not in (0, 3):
        sys.exit(f"This failed with status {process.returncode}: {' '.join(map(str, command))}")
    return Run(time.perf_counter() - started, peak / 2**20)


@contextmanager
def serving(command: Command, health: str, **environment: str) -> Iterator[tuple[str, psutil.Process]]:
    """Run a server on a free loopback port, which stands in its command as {port}. Gives its URL and its process."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    with tempfile.TemporaryFile() as log:
        words = [str(word).replace("{port}", str(port)) for word in command]
        process = psutil.Popen(words, stdout=log, stderr=log, env=os.environ | environment)
        try:
            deadline = time.monotonic() + 300
            while not _answers(url + health):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{' '.join(words)} did not start:\n{log.read().decode()[-3000:]}")
                time.sleep(0.02)
            yield url, process
        finally:
            kill(process)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def kill(process: psutil.Process) -> None:
    """With all that it has started, and with no warning."""
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.Error):
                each.kill()
    process.wait()


def _answers(url: str) -> bool:
    try:
        return httpx.get(url, trust_env=False, verify=False).is_success  # plain HTTP: no certificates to load
    except httpx.HTTPError:
        return False


def output(command: Command, given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print()
    for row in [header, ["---", *["--:"] * (len(header) - 1)], *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)


if __name__ == "__main__":
    for peer in sys.argv[1:]:
        peer_python(peer)
