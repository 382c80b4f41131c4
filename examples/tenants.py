"""Two tenants on one server. Each uploads a file of the same name, and is answered from its own alone."""

import os
import secrets
import subprocess
import sys
import time
from pathlib import Path

import httpx

keys = {"ACME_KEY": secrets.token_hex(), "GLOBEX_KEY": secrets.token_hex()}
settings = Path(__file__).with_suffix(".toml")
command = [sys.executable, "-m", "pincite", "serve", "--port", "0", "--store", "tenants-store", "--config", settings]

with subprocess.Popen(command, env=os.environ | keys, stderr=subprocess.PIPE, text=True) as server:
    try:
        address = next(line for line in server.stderr if line.startswith("Serving on")).split()[2]
        clients = [
            httpx.Client(base_url=address, headers={"Authorization": f"Bearer {key}"}, timeout=300)
            for key in keys.values()
        ]
        for client, days in zip(clients, ["five", "thirty"], strict=True):
            upload = client.post(
                "/v1/documents", files={"file": ("policy.txt", f"Refunds are paid within {days} days.")}
            )
            while client.get(upload.headers["location"]).json()["state"] in ("waiting", "indexing"):
                time.sleep(0.1)
        for name, client in zip(keys, clients, strict=True):
            answer = client.post("/v1/ask", json={"question": "How long does a refund take?"}).json()
            print(f"{name} sees {client.get('/v1/documents').json()['total']} document: {answer['answer']}")
    finally:
        server.terminate()
