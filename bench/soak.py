"""Many requests, with replicas failing and clients hanging up: python -m bench.soak [REQUESTS]"""

import asyncio
import base64
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import aiohttp
import orjson
import psutil

from bench.gateway import HEADERS, STUB, pincite_server
from bench.harness import serving, table
from bench.stub import VECTORS, number_of


async def soak(url: str, server: psutil.Process, requests: int) -> Counter[object]:
    outcomes: Counter[object] = Counter()
    numbers, memory, chance = iter(range(requests)), [], random.Random(0)

    async def call(session: aiohttp.ClientSession) -> object:
        texts = [f"{chance.randrange(10**6)} text" for _ in range(chance.randint(1, 5))]
        async with session.post(
            "/v1/embeddings", json={"model": "m", "input": texts, "encoding_format": "base64"}
        ) as reply:
            if reply.status != 200:
                return reply.status
            found = [base64.b64decode(item["embedding"]) for item in orjson.loads(await reply.read())["data"]]
        return "right" if found == [VECTORS[number_of(text)].tobytes() for text in texts] else "WRONG"

    async def client(session: aiohttp.ClientSession) -> None:
        for number in numbers:
            try:
                outcomes[
                    await asyncio.wait_for(call(session), chance.random() / 100 if chance.random() < 0.1 else 30)
                ] += 1
            except TimeoutError:
                outcomes["hung up"] += 1
            if (number + 1) % (requests // 10) == 0:
                memory.append(server.memory_info().rss >> 20)

    async with aiohttp.ClientSession(url, headers=HEADERS) as session:
        await asyncio.gather(*(client(session) for _ in range(16)))
        await asyncio.sleep(0.5)
        async with session.get("/metrics") as reply:
            outcomes["slots held"] = int(re.findall(r"\npincite_in_flight (\d+)", await reply.text())[0])
    counts = {"Right vectors": "right", "A wrong vector": "WRONG", "The client hung up": "hung up"}
    statuses = [
        [f"Status {key}", f"{outcomes[key]:,}"] for key in sorted({500, *filter(lambda k: type(k) is int, outcomes)})
    ]
    rows = [*([name, f"{outcomes[key]:,}"] for name, key in counts.items()), *statuses]
    table(["Outcome", "Requests"], [*rows, ["Slots still held at the end", outcomes["slots held"]]])
    print(f"\nMemory at each tenth of the run, MB: {', '.join(map(str, memory))}.")
    return outcomes


def run(requests: int) -> Counter[object]:
    with tempfile.TemporaryDirectory() as scratch, serving(STUB, "/") as (stub, _):
        replica = f"[[models.m]]\nprotocol='openai'\nmodel='stub'\nbase_url='{stub}/flaky/v1'\nmax_batch=3\n"
        with pincite_server(Path(scratch), replica * 2) as (url, server):
            return asyncio.run(soak(url, server, requests))


if __name__ == "__main__":
    found = run(int(sys.argv[1]) if sys.argv[1:] else 100_000)
    sys.exit(bool(found["WRONG"] or found[500] or found["slots held"]))
