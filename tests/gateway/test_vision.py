"""SigLIP, CLIP and DINOv2 on the local engine, held against transformers; and pictures as people save them."""

import base64
import io
import json
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import pincite
from pincite_gateway.engine.card import BUILT_IN
from pincite_gateway.engine.images import FORMATS, as_seen, open_image
from pincite_gateway.engine.inputs import pixels
from pincite_gateway.engine.model import LocalModel
from tests.gateway.test_engine import local_gateway, query_vector
from tests.helpers import cosine, peer_python, photo, saved, write

TEXTS = ["The comet's tail, singing", "CAFÉ  in 1986!?\n退款 😀", "e\u0301 don't"]
PHOTOS = [photo(1), photo(2, (300, 701)), photo(3, (90, 60))]


@pytest.fixture(scope="session")
def tiny_clip(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("clip"), {f"{number}.png": data for number, data in enumerate(PHOTOS)})
    script = Path(__file__).with_name("make_tiny_clip.py")
    subprocess.run([peer_python("reference"), script, folder], input=json.dumps(TEXTS), text=True, check=True)
    return folder


@pytest.mark.parametrize("layout", ["old", "new"])
def test_clips_tokenizer_preprocessing_and_towers_match_the_reference(tiny_clip, layout):
    reference, model = (np.load(tiny_clip / "reference.npz"), LocalModel(str(tiny_clip / layout), None, "float32"))
    assert list(map(model.tokenize, TEXTS)) == json.loads((tiny_clip / "ids.json").read_text())
    assert model.card.image == BUILT_IN["clip-vit-b32"].image
    prepared = np.array([pixels(data, model.card.image).transpose(2, 0, 1) for data in PHOTOS])
    assert np.abs(prepared - reference["pixels"]).max() < 0.04  # two steps of 255
    for precision, least in [("float32", 0.99999), ("int8", 0.99)]:
        gateway = local_gateway(tiny_clip / layout, precision=precision)
        assert cosine(gateway.embed_documents("mine", PHOTOS).matrix, reference["image"]).min() > least
        assert cosine([query_vector(gateway, "mine", text) for text in TEXTS], reference["text"]).min() > least


def test_dinov2_matches_the_reference(tiny_clip, store):
    reference = np.load(tiny_clip / "reference.npz")["dinov2"]
    assert cosine(store.gateway.embed_documents("dinov2-small", PHOTOS).matrix, reference).mean() > 0.99
    exact = local_gateway("facebook/dinov2-small", precision="float32")
    assert cosine(exact.embed_documents("mine", PHOTOS).matrix, reference).min() > 0.9999


def grainy(data):
    """With no texture at all, as in our blurred shapes, SigLIP in int8 is further off: its cosine is about 0.98."""
    smooth = np.asarray(Image.open(io.BytesIO(data)))
    grain = np.random.default_rng(1).normal(0, 25, (*smooth.shape[:2], 1))
    return saved(Image.fromarray((smooth + grain).clip(0, 255).astype(np.uint8)))


def test_siglips_tokenizer_preprocessing_and_towers_match_the_reference(store):
    # The model's tokenizer.json keeps the characters / < and >, which transformers drops, so no text here has one.
    texts = [*TEXTS, "a red dress", "  A T-shirt, size M (new) ", "Two dogs play with a ball in the snow."]
    photos = list(map(grainy, PHOTOS[:2]))
    folder = write(Path("siglip"), {f"{number}.png": data for number, data in enumerate(photos)})
    script, card = Path(__file__).with_name("run_siglip.py"), BUILT_IN["siglip"]
    command = [peer_python("reference"), script, folder, card.model, card.revision]
    subprocess.run(command, input=json.dumps(texts), text=True, check=True)
    reference, model = np.load(folder / "reference.npz"), LocalModel(card.model, card.revision, "int8")
    assert list(map(model.tokenize, texts)) == json.loads((folder / "ids.json").read_text())
    prepared = np.array([pixels(data, card.image).transpose(2, 0, 1) for data in photos])
    assert np.abs(prepared - reference["pixels"]).max() < 0.02  # two steps of 255
    assert cosine(store.gateway.embed_documents("siglip", photos).matrix, reference["image"]).mean() > 0.99
    assert cosine([query_vector(store.gateway, "siglip", text) for text in texts], reference["text"]).mean() > 0.99


def test_the_built_in_image_spaces(store):
    siglip = store.gateway.space("siglip")
    assert (siglip.lanes, siglip.dimension) == (["image"], 768) and siglip.embedders_for("query", "text")
    clip, dinov2 = map(store.gateway.space, ["clip-vit-b32", "dinov2-small"])
    assert (clip.lanes, dinov2.lanes, clip.document_lane, clip.dimension) == (["image"], ["image"], "image", 512)
    assert clip.embedder("query", "text") != clip.embedder("query", "image") and not dinov2.embedders_for(
        "query", "text"
    )


def twins():
    plain = Image.open(io.BytesIO(PHOTOS[0]))
    grey, exif = plain.convert("L"), Image.Exif()
    exif[0x0112] = 6
    lines = grey.point(lambda value: 255 * (value % 64 < 8))
    transparent = Image.merge("RGBA", [Image.new("L", plain.size)] * 3 + [lines])
    return {
        "exif": (plain, saved(plain.rotate(90, expand=True), "PNG", exif=exif)),
        "cmyk": (plain, saved(plain.convert("CMYK"), "TIFF")),
        "16-bit": (grey, saved(Image.fromarray(np.asarray(grey, np.uint16) * 257))),
        "palette": (plain.quantize(), saved(plain.quantize(), "GIF")),
        "transparent": (lines.point(lambda value: 255 - value), saved(transparent)),
        "bmp": (plain, saved(plain, "BMP")),
        "webp": (plain, saved(plain, "WEBP", lossless=True)),
        "heic": (plain, saved(plain, "HEIF", quality=-1, chroma=444)),
    }


@pytest.mark.parametrize("kind", twins())
def test_a_picture_embeds_like_its_plain_rgb_twin(store, kind):
    plain, odd = twins()[kind]
    assert cosine(*store.gateway.embed_documents("dinov2-small", [saved(plain.convert("RGB")), odd]).matrix) > 0.995


def test_a_picture_that_claims_billions_of_pixels_or_is_broken_is_refused(store):
    small = saved(Image.new("L", (1, 1)))
    header = b"IHDR" + struct.pack(">II", 60_000, 60_000) + small[24:29]
    huge = small[:12] + header + struct.pack(">I", zlib.crc32(header)) + small[33:]
    bad = {
        "huge.png": (huge, "limit of 250,000,000 pixels"),
        "half.png": (PHOTOS[0][:2000], "cut short"),
        "text.jpg": (b"hi", "not a JPEG"),
    }
    failed = store.index(write(Path("docs"), {name: data for name, (data, _) in bad.items()})).failed
    for name, (data, reason) in bad.items():
        assert reason in failed[str(Path("docs", name).resolve())]
        with pytest.raises(pincite.InvalidRequest, match=reason):
            query_vector(store.gateway, "dinov2-small", data)


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow warns of the damage too
@pytest.mark.parametrize("format", FORMATS)
def test_a_picture_cut_at_any_length_is_read_or_refused(format):
    whole, refused = saved(Image.open(io.BytesIO(PHOTOS[2])).resize((24, 16)), format), 0
    for length in range(len(whole)):
        try:
            assert as_seen(open_image(whole[:length])).size == (24, 16)
        except pincite.InvalidRequest:
            refused += 1
    assert refused > len(whole) / 2


def test_a_query_that_is_cut_short_is_a_400(gateway):
    cut = saved(Image.open(io.BytesIO(PHOTOS[0])), "JPEG")[:300]
    picture = {"type": "image", "data": base64.b64encode(cut).decode()}
    reply = gateway.post("/v1/embed", json={"request_id": "1", "space_id": "dinov2-small", "input": picture})
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "invalid_image")
