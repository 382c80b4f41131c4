"""Documents over HTTP, other origins, and the model `pincite` with OpenAI's own clients."""

import io
import json
import shutil
import subprocess

import openai
import pytest
from PIL import Image

from pincite_indexer.pipeline.lock import write_lock
from tests.helpers import NOTES, ROOT, eventually, need, pdf, server, write

NODE = """
import OpenAI from "openai";
const client = new OpenAI({ baseURL: process.argv[1], apiKey: "none" });
const request = { model: "pincite", messages: [{ role: "user", content: "How long does a refund take?" }] };
let streamed = "";
const stream = await client.chat.completions.create({ ...request, stream: true });
for await (const chunk of stream) streamed += chunk.choices[0].delta.content ?? "";
console.log(JSON.stringify([(await client.chat.completions.create(request)).choices[0].message.content, streamed]));
"""


@pytest.mark.both_backends
def test_upload_poll_list_read_draw_and_delete(store, tmp_path):
    def upload(name, data, **fields):
        return client.post("/v1/documents", files={"file": (name, data)}, data=fields)

    def ended(reply):
        return eventually(
            lambda: (it := client.get(reply.headers["location"]).json())["state"] in ("done", "failed") and it
        )

    with server(tmp_path) as client:
        with write_lock(store.backend):
            reply = upload("a b.pdf", pdf(NOTES["bread.txt"], NOTES["comets.txt"]), metadata='{"team": "sky"}')
            assert (reply.status_code, reply.json()["state"]) == (202, "waiting")
        assert [each["name"] for each in ended(reply)["documents"]] == ["a b.pdf"]
        assert "not a PDF" in ended(upload("bad.pdf", b"Not one."))["error"]
        assert upload("a.exe", b"\0").status_code == upload("a.txt", b"x", metadata="[1]").status_code == 400
        assert (
            client.put("/v1/documents", json={"documents": [{"name": "notes/1", "text": "# Otters\n\nWet."}]}).json()[
                "added"
            ]
            == 1
        )

        assert client.get("/v1/documents", params={"limit": 1, "offset": 2}).json()["total"] == 3
        [listed] = client.get("/v1/documents", params={"metadata": '{"team": "sky"}'}).json()["documents"]
        assert client.get(f"/v1/documents/{listed['path']}?page=2").json()["text"] == NOTES["comets.txt"]
        assert client.get("/v1/documents/notes/1").json()["outline"] == [{"title": "Otters", "level": 1, "page": 1}]
        assert Image.open(io.BytesIO(client.get("/v1/pages/a b.pdf?page=2&size=small").content)).height == 360
        assert [client.get(f"/v1/pages/{each}").status_code for each in ("a b.pdf?page=3", "notes/1")] == [400, 404]
        hits = client.post("/v1/context", json={"query": "comet"}).json()["hits"]
        body = {"text": "A comet grows a tail of gas.", "passages": [hit["chunk_id"] for hit in hits]}
        assert client.post("/v1/check", json=body).json()["supported"]
        assert client.delete("/v1/documents/a b.pdf").json() == {"removed": 1}
        assert client.get("/v1/documents/a b.pdf").status_code == 404


def test_only_an_allowed_origin_may_call_the_api(sample_server, tmp_path):
    def call(client, origin, method="GET", path="/v1/documents"):
        reply = client.request(method, path, headers={"Origin": origin, "Access-Control-Request-Method": "POST"})
        return reply.is_success, reply.headers.get("access-control-allow-origin")

    app = "https://app.example"
    assert call(sample_server, app) == (False, None)
    with server(write(tmp_path, {"pincite.toml": f"[policy]\nallowed_origins = ['{app}']"})) as client:
        assert call(client, app) == call(client, app, "OPTIONS") == (True, app)
        assert call(client, "https://other.example") == call(client, app, path="/library") == (False, None)


def test_openais_clients_chat_with_the_store(sample_server):
    with openai.OpenAI(base_url=f"{sample_server.base_url}/v1", api_key="none") as client:

        def said(*texts, **options):
            messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
            return client.chat.completions.create(model="pincite", messages=messages, **options)

        assert client.models.list().data[0].id == "pincite"
        first = said(question := "What is the yearly fee for a household?").choices[0].message.content
        assert first.startswith("**£65**") and first.endswith("[1] handbook.pdf, page 1")
        stream = said(question, first, [{"type": "text", "text": "And for a community group?"}], stream=True)
        assert "".join(event.choices[0].delta.content or "" for event in stream).startswith("**£90**")
        assert said(question, extra_body={"filters": {"type": "md"}}).pincite["answer"] is None
        with pytest.raises(openai.BadRequestError, match="filters"):
            said(question, extra_body={"filters": {"tipe": "md"}})
    need((ROOT / "tests/clients/node_modules").exists(), "`npm install` in tests/clients")
    command = [need(shutil.which("node"), "Node.js"), "--input-type=module", "-e", NODE, f"{sample_server.base_url}/v1"]
    plain, streamed = json.loads(subprocess.check_output(command, cwd=ROOT / "tests/clients"))
    assert plain == streamed and "five to seven working days" in plain
