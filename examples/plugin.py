"""A whole gateway plugin, in the standard library. It embeds a text by hashing its letter triples."""

import json
import sys
import zlib

WIDTH = 256


def embed(text: str) -> list[float]:
    vector, padded = [0.0] * WIDTH, f" {text.lower()} "
    for start in range(len(padded) - 2):
        vector[zlib.crc32(padded[start : start + 3].encode()) % WIDTH] += 1
    return vector


def say(**message: object) -> None:
    print(json.dumps(message), flush=True)


say(protocol=1, capabilities=["embeddings"])
for line in sys.stdin.buffer:
    request = json.loads(line)
    given = request["body"]["input"]
    texts = [given] if isinstance(given, str) else given
    if all(isinstance(text, str) for text in texts):
        data = [{"index": index, "embedding": embed(text)} for index, text in enumerate(texts)]
        say(id=request["id"], result={"model": "trigrams", "data": data})
    else:
        say(id=request["id"], error={"code": "invalid_request", "message": "Send text, not token IDs."})
