"""`pincite init`, `doctor` and `fetch`."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

from pincite import settings
from pincite_gateway import settings as gateway_settings
from tests.helpers import MINILM, cli, cli_json, write
from tests.provider import chat


def test_init_explains_every_key_and_never_overwrites():
    cli("init")
    text = Path("pincite.toml").read_text()
    assert settings.load_settings(None).policy == settings.Settings().policy
    assert "File exists" in cli("init", status=1).stderr
    write(Path(), {"pincite.toml": re.sub(r"(?m)^# (?=\[|\w+ = )", "", text)})
    assert settings.load_settings(None).policy == settings.Settings().policy and settings.load_settings(None).spaces
    sections = [
        each for each in gateway_settings.Section.__subclasses__() if each is not gateway_settings.GatewaySettings
    ]
    assert [
        field.name
        for each in sections
        for field in dataclasses.fields(each)
        if not re.search(rf"\b{field.name}\b", text)
    ] == []


def test_doctor_tries_each_replica(provider):
    assert "ok    space minilm" in cli("doctor").stdout and not Path(".pincite").exists()
    provider.scripts.update(b=lambda body: (401, {}), c=lambda body: chat(body) if "messages" in body else (404, {}))
    write(
        Path(),
        {"pincite.toml": provider.table("embed", "a") + provider.table("embed", "b") + provider.table("talk", "c")},
    )
    checks = {check["name"]: check["detail"] for check in cli_json("doctor", status=1)["checks"]}
    assert checks["model embed, replica 0"] == "embeds in 8 dimensions"
    assert "api_key_env" in checks["model embed, replica 1"] and "chats" in checks["model talk, replica 0"]


def test_doctor_reports_an_unknown_protocol_as_a_fault_of_the_settings():
    write(Path(), {"pincite.toml": '[[models.embed]]\nprotocol = "opnai"\nmodel = "m"'})
    (check,) = cli_json("doctor", status=1)["checks"]
    assert (check["name"], check["ok"]) == ("settings", False) and "no protocol 'opnai'" in check["detail"]


def test_what_fetch_leaves_works_with_no_network_after_a_move(notes, tmp_path):
    assert "minilm" in cli_json("fetch", HF_HOME=str(tmp_path / "here"))["fetched"]
    moved = (tmp_path / "here").rename(tmp_path / "there")
    assert cli_json("index", notes, HF_HOME=str(moved), HF_HUB_OFFLINE="1")["embedded"] == 3


def test_a_download_bears_the_very_long_timeout_that_a_mirror_asks_for(tmp_path):
    code = f"from pincite_gateway.engine.files import fetch; print(fetch({MINILM!r}, None, weights=False))"
    environment = os.environ | {"HF_HOME": str(tmp_path), "HF_HUB_ETAG_TIMEOUT": "1500000000"}
    assert Path(
        subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip(), "config.json"
    ).exists()
