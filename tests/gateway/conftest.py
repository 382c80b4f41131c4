import json
import socket
import sys
from pathlib import Path

import pytest

from tests.helpers import MINILM, ROOT, server, write
from tests.provider import KEY


def plugin(alias, *command, model="plugged", **more):
    fields = {"protocol": "plugin", "model": model, "command": [sys.executable, *map(str, command)]} | more
    return f"[[models.{alias}]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())


@pytest.fixture(scope="session")
def _gateway(_provider, tmp_path_factory):
    faulty, table = Path(__file__).with_name("faulty_plugin.py"), _provider.table
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, and never listening
        settings = [
            "[policy]\nmax_concurrency = 4\nmax_embedding_response_bytes = 2000000\nmax_output_tokens = 100\n",
            *(
                table(
                    "pair",
                    name,
                    api_key_env="PROVIDER_KEY",
                    embedding_response_models=["real-v2"],
                    input_price=2,
                    output_price=10,
                )
                for name in "ab"
            ),
            table("small", "a", max_batch=2),
            table("small", "b", max_batch=3),
            table("dead", "-", base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1"),
            table("dead", "b"),
            table("impatient", "a", timeout_seconds=0.3),
            table("impatient", "b"),
            table("keyless", "a", api_key_env="NOT_SET"),
            *(table("other-model", "a"), table("other-model", "b", model="another")),
            *(table("other-names", "a"), table("other-names", "b", embedding_response_models=["x"])),
            *(table("other-protocol", "a"), plugin("other-protocol", faulty, model="real-model")),
            plugin("example", ROOT / "examples/plugin.py", model="trigrams"),
            plugin("plug", faulty, 1, "embeddings", timeout_seconds=2),
            plugin("plugs", faulty, 1, "embeddings", env=["FAILS"]),
            plugin("plugs", faulty, 1, "embeddings"),
            plugin("talker", faulty, 1, "chat"),
            plugin("future", faulty, 2, "embeddings"),
            "[[models.missing]]\nprotocol = 'plugin'\nmodel = 'x'\ncommand = ['no-such-program']\n",
            f"[[models.ids]]\nprotocol = 'local'\nmodel = '{MINILM}'\ntoken_ids = true\nmatryoshka = true\n",
        ]
        folder = write(tmp_path_factory.mktemp("gateway"), {"pincite.toml": "".join(settings)})
        with server(
            folder, "serve", "--local", PINCITE_SERVER_API_KEY="sesame", PROVIDER_KEY=KEY, FAILS="plugin-secret"
        ) as client:
            client.headers["Authorization"] = "Bearer sesame"
            client.folder = folder
            client.embed = lambda input="hello", model="pair", **more: client.post(
                "/v1/embeddings", json={"model": model, "input": input, **more}
            )
            client.chat = lambda model="pair", **more: client.post(
                "/v1/chat/completions", json={"model": model, "messages": [{"role": "user", "content": "Hi"}], **more}
            )
            yield client
    assert KEY not in client.log.read_text()


@pytest.fixture
def gateway(_gateway, provider):
    """A real server, with a key, in front of scripted providers."""
    return _gateway
