"""The gateway beside LiteLLM and Infinity: python -m bench.gateway proxy | engine FOLDER"""

import argparse
import asyncio
import itertools
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import aiohttp
import orjson
import psutil
from huggingface_hub import snapshot_download

import pincite
from bench.harness import PINCITE, peer_python, serving, table
from pincite_gateway.system.cores import CORES

KEY = "sk-bench"
HEADERS = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
STUB = [sys.executable, "-m", "bench.stub", "{port}"]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
Server = AbstractContextManager[tuple[str, psutil.Process]]


def pincite_server(scratch: Path, settings: str = "") -> Server:
    (scratch / "pincite.toml").write_text(settings)
    places = ["--store", scratch / "store", "--config", scratch / "pincite.toml"]
    return serving(
        [*PINCITE, "serve", "--only", "gateway", "--port", "{port}", *places], "/healthz", PINCITE_SERVER_API_KEY=KEY
    )


def litellm_server(scratch: Path, stub: str, workers: int) -> Server:
    model = {"model_name": "m", "litellm_params": {"model": "openai/stub", "api_base": stub, "api_key": "none"}}
    (scratch / "litellm.yaml").write_bytes(
        orjson.dumps({"model_list": [model], "general_settings": {"master_key": KEY}})
    )
    command = [
        peer_python("litellm").with_name("litellm"),
        "--config",
        scratch / "litellm.yaml",
        "--telemetry",
        "False",
    ]
    options = ["--host", "127.0.0.1", "--port", "{port}", "--num_workers", str(workers)]
    return serving([*command, *options], "/health/liveliness", LITELLM_LOG="ERROR", LITELLM_MODE="PRODUCTION")


def infinity_server(model: str, *options: str) -> Server:
    command = [peer_python("infinity").with_name("infinity_emb"), "v2", "--host", "127.0.0.1", "--port", "{port}"]
    common = ["--model-id", model, "--served-model-name", "minilm", "--url-prefix", "/v1", "--device", "cpu"]
    return serving(
        [*command, *common, "--batch-size", "8", "--no-model-warmup", "--log-level", "warning", *options],
        "/health",
        INFINITY_HOME=tempfile.mkdtemp(),
    )


def onnx_folder(scratch: Path, name: str) -> str:
    """One of the model's published ONNX files, alone in a folder, where Infinity can find it."""
    folder = scratch / name
    snapshot_download("Xenova/all-MiniLM-L6-v2", allow_patterns=["*.json", f"onnx/{name}.onnx"], local_dir=folder)
    (folder / "onnx" / f"{name}.onnx").rename(folder / "model.onnx")
    return str(folder)


async def rate(url: str, bodies: Sequence[dict[str, object]], connections: int, seconds: float | None) -> float:
    """Requests a second: sending the bodies over and over for `seconds`, or else each once."""
    encoded = list(map(orjson.dumps, bodies))
    pending = itertools.cycle(encoded) if seconds else iter(encoded)
    started, done = time.perf_counter(), 0

    async def client(session: aiohttp.ClientSession) -> None:
        nonlocal done
        for body in pending:
            async with session.post(f"{url}/v1/embeddings", data=body) as reply:
                content = await reply.read()
                assert reply.status == 200, content[:500]
            done += 1
            if seconds and time.perf_counter() > started + seconds:
                return

    async with aiohttp.ClientSession(headers=HEADERS) as session:
        await asyncio.gather(*(client(session) for _ in range(connections)))
    return done / (time.perf_counter() - started)


def proxy(scratch: Path, seconds: float) -> None:
    cases = list(itertools.product((1, 32), ("base64", "float")))
    rates: dict[str, list[float]] = {}
    with serving(STUB, "/") as (stub, _):
        base = f"{stub}/steady/v1"
        servers = {
            "Pincite": lambda: pincite_server(
                scratch, f"[[models.m]]\nprotocol='openai'\nmodel='stub'\nbase_url='{base}'"
            ),
            "LiteLLM, 1 worker": lambda: litellm_server(scratch, base, 1),
            f"LiteLLM, {CORES} workers": lambda: litellm_server(scratch, base, CORES),
        }
        for name, start in servers.items():
            with start() as (url, _):
                for batch, encoding in [cases[0], *cases]:  # the first is a warm-up
                    texts = [
                        [f"{n + i} A sentence of a dozen words or so, as a caller might send." for i in range(batch)]
                        for n in range(500)
                    ]
                    bodies = [{"model": "m", "input": each, "encoding_format": encoding} for each in texts]
                    rates.setdefault(name, []).append(asyncio.run(rate(url, bodies, 16, seconds)))
    rows = [
        [
            f"{batch}, {encoding}",
            *(f"{row[n]:,.0f}" for row in rates.values()),
            f"{rates['Pincite'][n] / max(row[n] for row in [*rates.values()][1:]):.1f}x",
        ]
        for n, (batch, encoding) in enumerate(cases, 1)
    ]
    table(["Batch, encoding", *rates, "Ratio"], rows)


def engine(scratch: Path, folder: Path) -> None:
    with pincite.open(scratch / "chunks") as store:
        store.index(folder)
        texts = [text for (text,) in store.catalog.database.rows("SELECT text FROM chunks ORDER BY hash LIMIT 704")]
    bodies = [
        {"model": "minilm", "input": texts[at : at + 32], "encoding_format": "base64"}
        for at in range(0, len(texts), 32)
    ]
    servers = {
        "Pincite": lambda: pincite_server(scratch),
        "Infinity, PyTorch": lambda: infinity_server(MINILM, "--engine", "torch", "--no-bettertransformer"),
        "Infinity, ONNX": lambda: infinity_server(onnx_folder(scratch, "model"), "--engine", "optimum"),
        "Infinity, ONNX int8": lambda: infinity_server(onnx_folder(scratch, "model_quantized"), "--engine", "optimum"),
    }
    rates = {}
    for name, start in servers.items():
        with start() as (url, _):
            asyncio.run(rate(url, bodies[:2], 4, None))
            rates[name] = 32 * asyncio.run(rate(url, bodies[2:], 4, None))
    table(
        ["Server", "Chunks a second", "Ratio"],
        [[name, f"{each:.0f}", f"{rates['Pincite'] / each:.2f}x"] for name, each in rates.items()],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("which", choices=["proxy", "engine"])
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--seconds", type=float, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.which == "proxy":
            proxy(Path(scratch), options.seconds)
        else:
            engine(Path(scratch), options.folder)


if __name__ == "__main__":
    main()
