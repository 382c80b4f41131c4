"""Milvus Lite and a Ray cluster, on loopback, for the tests and the benchmarks."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Self

import psutil

from bench.harness import free_port, kill

# A driver needs these too. The second keeps Ray on loopback.
RAY_ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_AUTH_MODE": "disabled",
}
# `ray start` either swaps 127.0.0.1 for the machine's own address or, with that variable, refuses a second node.
_RAY_ON_LOOPBACK = """
from ray._private import ray_constants, services
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER, services.resolve_ip_for_localhost = True, str
main()
"""


def wait_for(port: int, process: psutil.Popen) -> None:
    while True:
        try:
            return socket.create_connection(("127.0.0.1", port), 1).close()
        except OSError:
            if process.poll() is not None:
                raise RuntimeError(f"{process.args} did not start.") from None
            time.sleep(0.05)


class MilvusLite:
    def __init__(self, folder: Path) -> None:
        self._folder, self.port = folder, free_port()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self) -> Self:
        options = ["--data-dir", str(self._folder), "--host", "127.0.0.1", "--port", str(self.port)]
        quiet = subprocess.DEVNULL
        self.process = psutil.Popen(
            [sys.executable, "-m", "milvus_lite", "server", *options], stdout=quiet, stderr=quiet
        )
        wait_for(self.port, self.process)
        return self

    def kill(self, *exception: object) -> None:
        kill(self.process)

    __enter__, __exit__ = start, kill


def ray_home(folder: Path) -> dict[str, str]:
    """Even with usage statistics off, a head asks the clouds' metadata addresses, unless this file exists."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ray_bootstrap_config.yaml").write_text("{}")
    return RAY_ENVIRONMENT | {"HOME": str(folder), "USERPROFILE": str(folder)}


class RayCluster:
    """A head with no CPU, and nodes with one each. A node has an empty model cache, and no hub to fill it from."""

    def __init__(self, nodes: int = 2) -> None:
        self._count, self._folder = nodes, Path(tempfile.mkdtemp(prefix="ray"))  # short, for Ray's sockets
        self.address, self.client_port = f"127.0.0.1:{(port := free_port())}", free_port()
        self._head = ["--head", f"--port={port}", f"--ray-client-server-port={self.client_port}"]
        self.nodes: list[psutil.Popen] = []

    def __enter__(self) -> Self:
        self.head = self._start("head", *self._head, "--include-dashboard=false", f"--temp-dir={self._folder}", cpus=0)
        try:
            for _ in range(self._count):
                self.add_node()
        except RuntimeError:
            self.__exit__()
            raise
        return self

    def add_node(self) -> None:
        self.nodes.append(self._start(f"node{len(self.nodes)}", f"--address={self.address}", cpus=1))

    def __exit__(self, *exception: object) -> None:
        for process in [*self.nodes, self.head]:
            kill(process)
        shutil.rmtree(self._folder, ignore_errors=True)

    def _start(self, name: str, *options: str, cpus: int) -> psutil.Popen:
        home, log = self._folder / name, self._folder / f"{name}.log"
        environment = os.environ | ray_home(home) | {"HF_HOME": str(home), "HF_HUB_OFFLINE": "1"}
        # Without the second, the server for ray:// now and then dies as it forks.
        environment |= {"PYTHONUNBUFFERED": "1", "GRPC_ENABLE_FORK_SUPPORT": "0"}
        common = ["--block", "--disable-usage-stats", "--node-ip-address=127.0.0.1", "--object-store-memory=300000000"]
        ports = ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
        command = [sys.executable, "-c", _RAY_ON_LOOPBACK, "start", *common, *ports, f"--num-cpus={cpus}", *options]
        with log.open("wb") as output:
            process = psutil.Popen(command, stdout=output, stderr=output, env=environment, cwd=home)
        while "Ray runtime started" not in log.read_text():
            if process.poll() is not None:
                raise RuntimeError(log.read_text())
            time.sleep(0.05)
        return process
