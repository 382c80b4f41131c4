"""Image spaces, and pictures in the results."""

import base64
import io
from pathlib import Path

import pytest
from PIL import Image

import pincite
from tests.helpers import NOTES, cli, cli_json, names, pdf, photo, saved, server, write
from tests.indexer.test_scans import joined, picture_page

pytestmark = pytest.mark.both_backends

COLOURS = ["red", "green", "blue"]


def test_pictures_go_into_the_default_spaces_and_are_found_by_a_picture(notes, tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "no downloads"), "HF_HUB_OFFLINE": "1"}
    cli("fetch", "minilm", "dinov2-small")  # what is compiled needs no download
    cli("index", notes)
    assert [space["id"] for space in cli_json("status")["spaces"]] == ["minilm"]
    assert (
        "no space that takes a picture" in cli("search", "--image", write(Path(), {"q.png": photo(1)}) / "q.png").stderr
    )

    run = cli("index", write(notes, {f"{number}.png": photo(number) for number in range(5)}), **offline)
    spaces = {space["id"]: (space["vectors"], space["backlog"]) for space in cli_json("status")["spaces"]}
    if spaces["clip-vit-b32"] != (5, 0):  # unless this machine has CLIP compiled
        assert sum("clip-vit-b32 waits in the backlog" in line for line in run.stderr.splitlines()) == 1
        assert spaces["clip-vit-b32"] == (0, 5)
        assert cli_json("search", "--image", "q.png", "--space", "clip-vit-b32")["hits"] == []  # no model stands in
    assert (spaces["minilm"], spaces["dinov2-small"]) == ((3, 0), (5, 0))

    query = saved(Image.open(notes / "3.png").crop((20, 20, 600, 440)), "JPEG")
    best = cli_json("search", "--image", write(Path(), {"q.jpg": query}) / "q.jpg", **offline)["hits"][0]
    assert (Path(best["path"]).name, best["modality"], best["text"], best["page"]) == ("3.png", "image", None, None)
    with server(tmp_path, **offline) as client:
        body = {"image": base64.b64encode(query).decode(), "k": 1}
        assert client.post("/v1/search", json=body).json()["hits"] == [best]
        assert client.post("/v1/search", json=body | {"query": "both"}).status_code == 400
        assert client.post("/v1/search", json=body | {"path": "1.*"}).json()["hits"][0]["path"].endswith("1.png")


def test_the_size_of_a_download_is_said_first(tmp_path):
    assert "facebook/dinov2-small (88 MB)" in cli("fetch", "dinov2-small", HF_HOME=str(tmp_path / "empty")).stderr


@pytest.fixture
def colour_space(provider):
    """A provider that knows colours, by name and by sight, and a space on it with the given document lanes."""

    def vector(item):
        if item.startswith("data:"):
            seen = Image.open(io.BytesIO(base64.b64decode(item.partition(",")[2]))).convert("RGB")
            return [*(float(value > 150) for value in seen.getpixel((seen.width // 2, seen.height // 3))), 0.1]
        return [*(float(colour in item) for colour in COLOURS), 0.1]

    def declare(*lanes):
        embedders = "".join(
            f"[[spaces.colour.embedders]]\nid = '{kind}'\nalias = 'eye'\nmodalities = ['{kind}']\nrevision = '{kind}'\n"
            f"roles = {['query', 'document'] if kind in lanes else ['query']}\n"
            for kind in ("text", "image")
        )
        write(Path(), {"pincite.toml": provider.table("eye", "a") + "[spaces.colour]\ndimension = 4\n" + embedders})

    provider.scripts["a"] = lambda body: {
        "model": body["model"],
        "data": [{"index": index, "embedding": vector(item)} for index, item in enumerate(body["input"])],
    }
    return declare


def swatch(colour):
    return saved(Image.new("RGB", (64, 64), colour))


@pytest.mark.parametrize("lanes", [["text"], ["image"], ["text", "image"]])
def test_a_space_embeds_a_pdf_in_the_lanes_that_it_has(colour_space, provider, lanes):
    colour_space(*lanes)
    write(Path("docs"), {"a.pdf": joined(pdf("A red door."), picture_page(swatch("red")))})
    with pincite.open() as store:
        assert store.index("docs", spaces=["colour"]).complete
        [space] = store.status().spaces
        assert (space.vectors, space.backlog, space.descriptor.document_lane) == (len(lanes), 0, lanes[0])
        expected = {(lane, ["text", "image"].index(lane) + 1) for lane in lanes}
        for found in (store.search("red", mode="vector"), store.search(image=swatch("red"))):
            assert {(hit.modality, hit.page) for hit in found.hits} == expected
    assert all(len({item.startswith("data:") for item in body["input"]}) == 1 for body in provider.calls["a"])


def test_words_bring_back_a_picture_only_if_it_is_a_good_match(colour_space, notes):
    colour_space("image")
    write(notes, {"red.png": swatch("red"), "blue.png": swatch("blue"), "door.txt": "A red door."})
    with pincite.open() as store:
        assert store.index(notes, spaces=["minilm", "colour"]).complete
        for mode in ("hybrid", "vector"):
            found = store.search("something red", mode=mode)
            assert set(names(found)[:2]) == {"red.png", "door.txt"} and "blue.png" not in names(found)
            assert [hit.score for hit in found.hits] == sorted((hit.score for hit in found.hits), reverse=True)
        assert set(names(store.search("a comet"))) == {*NOTES, "door.txt"}
        assert names(store.search("red", mode="keyword")) == ["door.txt"]
