"""A plugin whose fault is named by its input."""

import json
import os
import sys
import time


def say(**message):
    print(json.dumps(message), flush=True)


say(protocol=int(sys.argv[1]), capabilities=sys.argv[2:])
for line in sys.stdin:
    request = json.loads(line)
    number, body = request["id"], request["body"]
    if request["method"] == "chat":
        choices = [{"delta": {"content": "Hi"}, "finish_reason": "stop"}]
        if body.get("stream"):
            say(id=number, event={"choices": choices})
        say(id=number, result={"choices": choices})
        continue
    fault = body["input"]
    if fault == "die":
        sys.exit(1)
    elif fault == "garbage":
        print("loading...", flush=True)
    elif fault == "huge":
        say(id=number, result="x" * 2**20)
    elif fault in ("unavailable", "rate_limited", "invalid_request", "other") and os.environ.get("FAILS"):
        say(id=number, error={"code": fault, "message": f"failed with {os.environ['FAILS']}"})
    else:
        time.sleep({"hang": 60, "slow": 0.5}.get(fault, 0))
        vector = [os.getpid(), len(fault), "PROVIDER_KEY" in os.environ and 1, 0]
        say(id=number, result={"model": "plugged", "data": [{"index": 0, "embedding": list(map(float, vector))}]})
