"""Image spaces, and pictures in the results."""

import base64
import io
import re
from pathlib import Path

import pytest
from PIL import Image, ImageDraw

import pincite
from tests.helpers import NOTES, cli, cli_json, names, pdf, photo, saved, server, write
from tests.indexer.test_figures import illustrated
from tests.indexer.test_scans import joined, picture_page

pytestmark = pytest.mark.both_backends

COLOURS = ["red", "green", "blue"]


@pytest.mark.embedded
def test_pictures_go_into_the_default_space_and_are_found_by_a_picture(notes, tmp_path):
    offline = {"HF_HUB_CACHE": str(tmp_path / "no downloads"), "HF_HUB_OFFLINE": "1"}
    cli("fetch", "minilm", "siglip")  # what is compiled needs no download
    cli("index", notes)
    assert [space["id"] for space in cli_json("status")["spaces"]] == ["minilm"]
    assert (
        "no space that takes a picture" in cli("search", "--image", write(Path(), {"q.png": photo(1)}) / "q.png").stderr
    )

    cli("index", write(notes, {f"{number}.png": photo(number) for number in range(5)}), **offline)
    spaces = {space["id"]: (space["vectors"], space["backlog"]) for space in cli_json("status")["spaces"]}
    assert spaces == {"minilm": (3, 0), "siglip": (5, 0)}

    query = saved(Image.open(notes / "3.png").crop((20, 20, 600, 440)), "JPEG")
    best = cli_json("search", "--image", write(Path(), {"q.jpg": query}) / "q.jpg", **offline)["hits"][0]
    assert (Path(best["path"]).name, best["modality"], best["text"], best["page"]) == ("3.png", "image", None, None)
    with server(tmp_path, **offline) as client:
        body = {"image": base64.b64encode(query).decode(), "k": 1}
        assert client.post("/v1/search", json=body).json()["hits"] == [best]
        assert client.post("/v1/search", json=body | {"query": "both"}).status_code == 400
        assert client.post("/v1/search", json=body | {"path": "1.*"}).json()["hits"][0]["path"].endswith("1.png")


def drawn(colour, corners):
    image = Image.new("RGB", (600, 450), "white")
    ImageDraw.Draw(image).regular_polygon((300, 225, 190), corners, fill=colour)
    return saved(image)


@pytest.mark.embedded
def test_words_find_a_picture_or_a_figure_and_a_question_about_text_finds_neither(store, notes):
    pictures = {"a.png": drawn("red", 99), "b.png": drawn("blue", 4), "c.pdf": illustrated(drawn("green", 3))}
    assert store.index(write(notes, pictures)).complete
    for words, name in {"a red circle": "a.png", "a blue square": "b.png", "a green triangle": "c.pdf"}.items():
        best = store.search(words).hits[0]
        assert (Path(best.path).name, best.modality) == (name, "image")
        assert {hit.modality for hit in store.search(words, pictures=False).hits} == {"text"}
    for question in ("how long does a refund take?", "why does a comet have a tail?", "when should dough be baked?"):
        assert {hit.modality for hit in store.search(question).hits} == {"text"}


def test_a_space_that_never_had_a_vector_adds_no_note(colour_space, provider, notes):
    colour_space("image")
    with pincite.open() as store:
        store.index(write(notes, {"red.png": swatch("red")}), spaces=["minilm", "dinov2-small"])
        store.catalog.spaces.add(store.gateway.space("colour"))  # This is how a model that was never fetched is left.
        store.backend.catch_up()
        assert {space.id: space.backlog for space in store.status().spaces}["colour"] == 1
        for found, name in [(store.search("comet"), "comets.txt"), (store.search(image=swatch("red")), "red.png")]:
            assert (names(found)[0], found.notes) == (name, [])
        named = store.search(image=swatch("red"), space="colour")  # No other model stands in for it.
        assert named.hits == [] and "Only 0 of 1" in named.notes[0]


@pytest.mark.embedded
def test_a_download_says_its_size_first_and_then_its_progress(tmp_path):
    said = cli("fetch", "dinov2-small", HF_HOME=str(tmp_path / "empty")).stderr
    done = [int(each) for each in re.findall(r"Downloaded (\d+) of 88 MB", said.partition("dinov2-small (88 MB)")[2])]
    assert done and done == sorted(set(done)) and 0 < done[0] <= done[-1] <= 88


@pytest.mark.embedded
def test_fetching_every_model_goes_on_past_one_that_fails(tmp_path):
    cli("fetch", "minilm", "dinov2-small")
    write(Path(), {"pincite.toml": "[[models.e5-small]]\nprotocol = 'local'\nmodel = 'nobody/nothing'"})
    report = cli_json("fetch", "--all", status=3, HF_HUB_CACHE=str(tmp_path / "no downloads"), HF_HUB_OFFLINE="1")
    assert "nobody/nothing" in report["failed"]["e5-small"] and {"minilm", "dinov2-small"} <= set(report["fetched"])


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
