from pathlib import Path

import pytest

import pincite
from tests.helpers import NOTES, cli, cli_json, pdf, photo, scan_of, write

pytestmark = pytest.mark.both_backends


def test_each_verdict(store, notes):
    write(notes, {"broken.pdf": b"", "two.pdf": pdf("A walrus rests on the ice.", []), "a.exe": "x"})
    store.index(notes)

    def verdict(file, **options):
        found = store.why("comet tail", notes / file, **options)
        return found.verdict, found.stage

    assert verdict("comets.txt") == ("found", None)
    assert verdict("bread.txt", k=1) == ("outranked", "fusion")
    assert verdict("bread.txt", mode="keyword") == ("outranked", "retrieval")
    assert verdict("comets.txt", type="pdf") == ("filtered_out", "filter")
    assert verdict("broken.pdf") == verdict("two.pdf", page=2) == ("not_read", None)
    assert verdict("a.exe") == verdict("absent.txt") == ("not_indexed", None)
    with pytest.raises(pincite.InvalidRequest, match="no page 9"):
        verdict("two.pdf", page=9)
    assert "Outranked. It ranks" in cli("why", "comet", "--path", "bread.txt", "-k", 1).stdout
    assert "3 files match" in cli("why", "comet", "--path", "*.txt", status=2).stderr


def test_what_is_still_in_the_backlog(store, notes):
    seen = {}

    def progress(name, total):
        if not seen and name.startswith("Embedding"):
            seen.update({file: cli_json("why", "astronomy", "--path", file) for file in ("comets.txt", "scan.pdf")})
        return int

    store.index(write(notes, {"scan.pdf": scan_of(pdf("A walrus."))}), spaces=["minilm"], progress=progress)
    assert [(each["verdict"], each["stage"]) for each in seen.values()] == [
        ("in_backlog", "vector"),
        ("in_backlog", "ocr"),
    ]
    assert "OCR has yet to read 1 page." in seen["comets.txt"]["notes"]


def test_a_duplicate_says_so(store):
    store.index(write(Path("docs"), {"a.txt": NOTES["comets.txt"], "b.txt": NOTES["comets.txt"]}))
    assert {store.why("comet", name, k=1).stage for name in ("a.txt", "b.txt")} == {None, "duplicate"}


def test_a_file_that_has_changed_a_picture_and_a_passage_far_down(store, notes):
    others = {f"{number}.txt": f"Comet number {number} has a long tail." for number in range(45)}
    store.index(write(notes, others | {"photo.png": photo(1)}), spaces=["minilm"], ocr=False)
    write(notes, {"bread.txt": "Changed."})
    found = store.why("comet tail", "bread.txt")
    assert (found.verdict, found.stage) == ("outranked", "retrieval") and "only the best 40" in found.reason
    assert "has changed since" in found.notes[0]
    store.index(notes, spaces=["minilm"])
    assert "kept as a picture" in store.why("comet", "photo.png").reason
