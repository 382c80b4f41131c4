"""A format, a provider and a fusion rule are each added as the lessons say, to a copy of the source."""

import os
import shutil
from pathlib import Path

from tests.helpers import ROOT, cli, cli_json, write

READER = """
from pincite_indexer.readers.text import load_text
from pincite_indexer.types import Part

def read(file):
    yield Part(" ".join(line.partition("]")[2] for line in load_text(file.path).splitlines()))
"""
PROVIDER = """
from pincite_gateway.providers import Reply

class LettersProvider:
    max_batch = 100
    def __init__(self, replica, aliases): pass
    async def close(self): pass
    async def call(self, method, body, limit):
        rows = [[0.1 + text.count(letter) for letter in "walr"] for text in body["input"]]
        return Reply({"model": body["model"], "data": [{"index": n, "embedding": r} for n, r in enumerate(rows)]}, 0)
"""
SETTINGS = """
search.fusion = "flat"
models.letters = [{protocol = "letters", model = "letters"}]
spaces.mine = {dimension = 4, embedders = [{id = "e", alias = "letters"}]}
"""


def test_each_takes_one_file_or_function_and_one_line(monkeypatch):
    monkeypatch.delenv("COVERAGE_PROCESS_CONFIG", raising=False)  # the copy is not the source
    stages = [shutil.copytree(ROOT / name, Path(name).absolute()) for name in ("gateway", "indexer", "retriever")]
    additions = {
        "indexer/pincite_indexer/readers/lyrics.py": READER,
        "gateway/pincite_gateway/providers/letters.py": PROVIDER,
    }
    write(Path(), additions | {"pincite.toml": SETTINGS, "docs/song.lrc": "[00:01.00]A walrus!"})
    assert "use one of" in cli("index", "docs", status=1).stderr
    for name, opening, line in [
        ("indexer/pincite_indexer/readers/__init__.py", "READERS = {", '"lyrics:read": ".lrc",'),
        ("gateway/pincite_gateway/providers/__init__.py", "PROVIDERS = {", '"letters": "letters:LettersProvider",'),
        (
            "retriever/pincite_retriever/fusion.py",
            "Ranking]] = {",
            '"flat": lambda pairs: dict.fromkeys(by_score(pairs), 0.25),',
        ),
    ]:
        write(Path(), {name: Path(name).read_text("utf-8").replace(opening, opening + line)})
    copy = {"PYTHONPATH": os.pathsep.join(map(str, stages))}
    assert cli_json("index", "docs", "--space", "mine", **copy)["embedded"] == 1
    result = cli_json("search", "walrus", **copy)
    assert (result["space"], result["hits"][0]["text"], result["hits"][0]["score"]) == ("mine", "A walrus!", 0.25)
