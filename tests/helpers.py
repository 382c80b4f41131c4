"""Small inputs, and ways to run Pincite as a user does."""

import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import numpy as np
import pymupdf
import pytest
from PIL import Image, ImageDraw, ImageFilter

ROOT = Path(__file__).parent.parent
SAMPLE = ROOT / "pincite" / "sample"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
NOTES = {
    "refunds.txt": "Refunds are paid within five working days, to the card that was charged.",
    "comets.txt": "A comet grows a tail of gas and dust as it nears the Sun.",
    "bread.txt": "Knead the dough, then let it rise in a warm place before baking.",
}


def need(thing, what):
    """Skip a test whose outside tool is missing. In CI, nothing may be missing."""
    if not thing:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}; .ci/run installs it")
    return thing


def peer_python(name):
    python = ROOT / f".venv-{name}" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    return need(python.exists() and python, f"`python -m bench.harness {name}`")


def write(folder, files):
    for name, content in files.items():
        file = folder / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def copy_sample():
    """Puts the sample where the manual's examples look for it, without its pictures, which are slow to read."""
    shutil.copytree(SAMPLE, "pincite/sample", ignore=shutil.ignore_patterns("pictures"))


def pdf(*pages, **save_options):
    """Each page is a text, or a list of (x, y, text[, size]) drawn in that order."""
    document = pymupdf.open()
    for content in pages:
        page = document.new_page()
        if isinstance(content, str):
            page.insert_textbox((72, 120, 523, 740), content, fontsize=11)
        else:
            for x, y, text, *size in content:
                page.insert_text((x, y), text, fontsize=size[0] if size else 11)
    return document.tobytes(**save_options)


def scan_of(data, dpi=150):
    """The same PDF as pictures of its pages, with no text layer."""
    scan = pymupdf.open()
    for page in pymupdf.open("pdf", data):
        scan.new_page(width=page.rect.width, height=page.rect.height).insert_image(
            page.rect, pixmap=page.get_pixmap(dpi=dpi)
        )
    return scan.tobytes(deflate=True)


def saved(image, format="PNG", **options):
    import pincite_gateway.engine.images  # noqa: F401 - it teaches Pillow HEIF

    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def photo(seed, size=(640, 480)):
    """Soft shapes of many colours, with no text."""
    chance = np.random.default_rng(seed)
    image = Image.fromarray(chance.integers(0, 256, (3, 3, 3), np.uint8)).resize(size, Image.Resampling.BICUBIC)
    for _ in range(4):
        corners = (chance.random((3 + seed % 3, 2)) * size).ravel().tolist()
        ImageDraw.Draw(image).polygon(corners, tuple(chance.integers(0, 256, 3).tolist()))
    return saved(image.filter(ImageFilter.GaussianBlur(2)))


def ink_under(boxes, pixels):
    """The share of a grey image's dark pixels that lie in the boxes, and the share of its area that they take."""
    height, width = pixels.shape
    covered = np.zeros_like(pixels, bool)
    for x0, y0, x1, y1 in boxes:
        covered[int(y0 * height) : int(y1 * height) + 1, int(x0 * width) : int(x1 * width) + 1] = True
    return covered[pixels < 128].mean(), covered.mean()


def rendered(data, number=1, dpi=100):
    pixmap = pymupdf.open("pdf", data)[number - 1].get_pixmap(dpi=dpi, colorspace="gray")
    return np.frombuffer(pixmap.samples, np.uint8).reshape(pixmap.height, pixmap.width)


def cosine(a, b):
    a, b = np.asarray(a), np.asarray(b)
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def names(result):
    return [Path(hit.path).name for hit in result.hits]


def cli(*arguments, status=0, **environment):
    command = [sys.executable, "-m", "pincite", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment, timeout=300)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@contextmanager
def server(folder, *arguments, **environment):
    """A real `pincite serve` on a free loopback port. The client has its `process` and its `log`."""
    log = folder / f"server-{time.monotonic_ns()}.log"
    command = [sys.executable, "-m", "pincite", *map(str, arguments or ["serve"]), "--port", "0"]
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=folder, stdout=output, stderr=output, env=os.environ | environment) as process,
    ):
        try:
            found = eventually(
                lambda: re.search(r"http://127[\d.:]+", log.read_text()) or process.poll() is not None, 300
            )
            assert process.poll() is None, log.read_text()
            with httpx.Client(base_url=found[0], timeout=120, trust_env=False) as client:
                client.process, client.log = process, log
                yield client
        finally:
            process.terminate()
    assert "Traceback" not in log.read_text()


def held(store):
    """The paths that keyword search and vector search return, which must be the same."""
    by_vector = store.search("anything", mode="vector", k=1000).hits
    by_keyword = store.search(" ".join(hit.text for hit in by_vector) or "x", mode="keyword", k=1000).hits
    assert {hit.chunk_id for hit in by_keyword} == {hit.chunk_id for hit in by_vector}
    return sorted({os.path.relpath(hit.path) for hit in by_vector})


def on_disk(folder):
    return b"".join(file.read_bytes() for file in Path(folder).rglob("*") if file.is_file())


def upload(client, files):
    """Drops files on the library, and waits until they are indexed."""
    client.post("/library", files=[("files", item) for item in files.items()])
    eventually(lambda: "data-busy" not in client.get("/library").text)


def can_mount():
    """Whether this process may mount a drive, as root may."""
    with tempfile.TemporaryDirectory() as folder:
        if not shutil.which("mount") or subprocess.call(["mount", "--bind", folder, folder], stderr=subprocess.DEVNULL):
            return False
        return subprocess.call(["umount", folder]) == 0


@contextmanager
def mounted(drive, point):
    """A folder of the test's own or, with None, a new drive in memory, mounted at another folder."""
    if not can_mount():
        pytest.skip("needs the right to mount")
    Path(point).mkdir(parents=True, exist_ok=True)
    subprocess.check_call(["mount", *(["--bind", drive] if drive else ["-t", "tmpfs", "drive"]), point])
    try:
        yield Path(point)
    finally:
        subprocess.check_call(["umount", point])
