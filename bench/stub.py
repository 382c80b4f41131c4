"""A provider that costs next to nothing: python -m bench.stub PORT

An input's vector is decided by the number that it starts with. Under /flaky, one call in five goes wrong.
"""

import asyncio
import base64
import random
import sys

import numpy as np
import orjson
from aiohttp import web

VECTORS = np.random.default_rng(0).normal(0, 0.03, (997, 1536)).astype("<f4")
ENCODED = {
    "float": [orjson.dumps(vector, option=orjson.OPT_SERIALIZE_NUMPY) for vector in VECTORS],
    "base64": [b'"%b"' % base64.b64encode(vector.data) for vector in VECTORS],
}


def number_of(text: str) -> int:
    return int(text.partition(" ")[0]) % len(VECTORS)


async def embeddings(request: web.Request) -> web.Response:
    body = orjson.loads(await request.read())
    encoded = ENCODED[body.get("encoding_format") or "float"]
    items = [
        b'{"object":"embedding","index":%d,"embedding":%b}' % (index, encoded[number_of(text)])
        for index, text in enumerate(body["input"])
    ]
    fault = random.randrange(25) if request.match_info["kind"] == "flaky" else None
    if fault is not None:
        random.shuffle(items)
        await asyncio.sleep(random.random() / 200)
    if fault in (0, 1):
        return web.Response(status=[429, 503][fault])
    if fault == 2 and request.transport:
        request.transport.abort()
    reply = b'{"object":"list","model":"stub","data":[%b],"usage":{"prompt_tokens":8,"total_tokens":8}}'
    reply %= b",".join(items[1:] if fault == 3 else items)
    return web.Response(body=reply[:-9] if fault == 4 else reply, content_type="application/json")


async def health(request: web.Request) -> web.Response:
    return web.Response()


if __name__ == "__main__":
    app = web.Application()
    app.add_routes([web.post("/{kind}/v1/embeddings", embeddings), web.get("/", health)])
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None)
