"""A provider on loopback whose faults can be scripted. Its vectors are a function of the text and the weights."""

import base64
import json
import socket
import threading
import zlib
from collections import defaultdict
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np

KEY = "provider-secret-123"


def vector_for(item, width=8, weights=0):
    return np.random.default_rng([zlib.crc32(json.dumps(item).encode()), weights]).normal(size=width).astype("<f4")


def embeddings(body, **model):
    given = body["input"]
    inputs = [given] if isinstance(given, str) or isinstance(given[0], int) else given
    vectors = [vector_for(item, **{"width": body.get("dimensions", 8)} | model) for item in inputs]
    as_text = body.get("encoding_format") == "base64"
    data = [
        {
            "object": "embedding",
            "index": index,
            "embedding": base64.b64encode(each).decode() if as_text else each.tolist(),
        }
        for index, each in enumerate(vectors)
    ]
    usage = {"prompt_tokens": 10 * len(inputs), "total_tokens": 10 * len(inputs)}
    return {"object": "list", "model": body["model"], "data": data, "usage": usage}


def chunk(text, finish=None):
    return {
        "object": "chat.completion.chunk",
        "choices": [{"index": 0, "delta": {"content": text}, "finish_reason": finish}],
    }


def chat(body, text="Hello there"):
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    if body.get("stream"):
        words = [word + " " for word in text.split(" ")[:-1]]
        return iter([*map(chunk, words), chunk(text.split(" ")[-1], "stop") | {"usage": usage}, "[DONE]"])
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return {"object": "chat.completion", "model": body["model"], "choices": [choice], "usage": usage}


def healthy(body):
    return chat(body) if "messages" in body else embeddings(body)


class Provider(ThreadingHTTPServer):
    """`scripts[name]` answers for the replica at `url(name)`. Given a body, it returns a JSON value, a
    (status, value[, headers]), an iterator of events, or bytes to write to the socket as they are."""

    request_queue_size = 128

    def __init__(self, host="127.0.0.1", tls=None):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.reset()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def reset(self):
        self.scripts, self.calls, self.headers = defaultdict(lambda: healthy), defaultdict(list), None
        self.hung_up = threading.Event()

    def url(self, name):
        return f"http://127.0.0.1:{self.server_port}/{name}/v1"

    def table(self, alias, name, **more):
        fields = {"protocol": "openai", "base_url": self.url(name), "model": "real-model"} | more
        return f"[[models.{alias}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())

    def wait_for_hang_up(self):
        """For a script: holds its connection until the gateway drops it."""
        with suppress(OSError):
            _current.connection.recv(1)
        self.hung_up.set()
        return b""


_current = threading.local()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        name = urlsplit(self.path).path.split("/")[1]  # a client that takes us for its proxy sends a whole URL
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.calls[name].append(body)
        self.server.headers, _current.connection = self.headers, self.connection
        reply = self.server.scripts[name](body)
        with suppress(OSError):
            if isinstance(reply, bytes):
                self.wfile.write(reply)
            elif hasattr(reply, "__next__"):
                self.start(200, {"Content-Type": "text/event-stream"})
                for event in reply:
                    self.wfile.write(f"data: {event if isinstance(event, str) else json.dumps(event)}\r\n\r\n".encode())
            else:
                status, value, *headers = reply if isinstance(reply, tuple) else (200, reply)
                content = json.dumps(value).encode()
                self.start(status, {"Content-Length": len(content), **(headers[0] if headers else {})})
                self.wfile.write(content)

    def do_CONNECT(self):
        self.server.calls["CONNECT"].append(self.path)
        self.start(502, {"Content-Length": 0})

    def start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *arguments):
        pass
