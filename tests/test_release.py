"""What the released Pincite stored still opens, and the programs in its manual still run."""

import pickle
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import pincite
from pincite_gateway.engine import files
from pincite_gateway.engine.card import BUILT_IN
from pincite_indexer.catalog import migrations
from tests.helpers import NOTES, SAMPLE, cli, held, names, photo, server, write
from tests.indexer.test_figures import illustrated

QUERIES = ["how are refunds handled?", "TL-0417", "first aid kit", "printer", "walrus"]
WRITE_A_STORE = f"""
    import pathlib, pickle, pincite
    with pincite.open("old") as store:
        store.index("docs", spaces=["minilm", "dinov2-small"])
        store.index("old/uploads")
        store.add("tickets/1", "The printer is jammed.", {{"team": "it"}})
        store.remove("docs/notes/bread-oven.md")
        found = [store.search(query, mode=mode, k=99).hits for query in {QUERIES} for mode in ("keyword", "vector")]
        found.append(store.search(image="docs/pictures/loaf.png").hits)
    facts = [sorted((hit.chunk_id, hit.path, hit.page, hit.text, hit.boxes) for hit in hits) for hits in found]
    pathlib.Path("found").write_bytes(pickle.dumps(facts))
"""


def tables(folder):
    with closing(sqlite3.connect(Path(folder, "catalog.sqlite"))) as catalog:
        objects = catalog.execute("SELECT type, name FROM sqlite_schema WHERE name NOT LIKE 'sqlite_%'").fetchall()
        return {each: catalog.execute(f"PRAGMA table_xinfo({each[1]})").fetchall() for each in objects}


@pytest.mark.both_backends
def test_a_store_of_format_1_opens_whole_with_its_files_absent(release, backend):
    shutil.copytree(SAMPLE, "docs")
    write(Path(), {"old/create.lock": "", "old/uploads/walrus.txt": "A walrus eats clams."})
    release.run(WRITE_A_STORE)
    Path("docs").rename("away")
    for name in ["old", *["stateless"] * (backend == "milvus")]:
        with pincite.open(name) as store:
            found = [store.search(query, mode=mode, k=99).hits for query in QUERIES for mode in ("keyword", "vector")]
            found.append(store.search(image=SAMPLE / "pictures/loaf.png").hits)
            facts = [sorted((hit.chunk_id, hit.path, hit.page, hit.text, hit.boxes) for hit in hits) for hits in found]
            assert facts == pickle.loads(Path("found").read_bytes()) and store.status().backlog == 0
            assert [hit.path for hit in store.search("printer", metadata={"team": "it"}).hits] == ["tickets/1"]
    with pincite.open("old") as store:
        report = store.index()
        assert (report.removed, report.embedded) == (0, 0) and list(report.failed) == [str(Path("docs").absolute())]
        Path("away").rename("docs")
        assert store.index("docs").complete and "bread-oven.md" not in names(store.search("oven", k=99))
        Path("docs/notes").rename("docs/papers")
        assert store.index().complete and "bread-oven.md" not in names(store.search("oven", k=99))
    with pincite.open("stateless" if backend == "milvus" else "old") as store:
        assert store.search("walrus").hits[0].path == str(Path("old/uploads/walrus.txt").absolute())


def test_a_migration_leaves_the_tables_of_a_new_store_and_is_all_or_nothing(release, notes, monkeypatch):
    release.run("import pincite\nwith pincite.open('old') as store: store.index('notes')")
    before, step = tables("old"), migrations.MIGRATIONS[1]
    with monkeypatch.context() as fault, pytest.raises(KeyboardInterrupt):

        def stopped(*arguments):
            step(*arguments)
            raise KeyboardInterrupt

        fault.setitem(migrations.MIGRATIONS, 1, stopped)
        pincite.open("old")
    assert tables("old") == before
    with pincite.open("old") as old, pincite.open("new"):
        assert tables("old") == tables("new") != before and len(held(old)) == 3


@pytest.mark.parametrize("then", ["index('second/uploads')", "remove('first/uploads/bread.txt')"])
def test_the_uploads_of_a_store_that_was_moved_in_format_1_are_put_right(release, then):
    write(Path(), {"first/create.lock": "", **{f"first/uploads/{name}": text for name, text in NOTES.items()}})
    write(Path("site/uploads"), {"comets.txt": NOTES["comets.txt"]})  # The user's own folder has the same name.
    release.run(f"""
        import os, pincite
        with pincite.open("first") as store:
            store.index("first/uploads", "site/uploads")
        os.rename("first", "second")
        with pincite.open("second") as store:
            store.{then}
    """)
    with pincite.open(Path("second").rename("third")) as store:
        expected = ["site/uploads/comets.txt", *sorted(f"third/uploads/{name}" for name in NOTES if name not in then)]
        assert held(store) == expected and store.index().complete and held(store) == expected


def test_a_migration_keeps_absent_drives_and_removed_files_as_they_were(release, notes):
    files = {"docs/usb/a.txt": "A walrus.", "drive/uploads/a.txt": "A yak.", "drive/uploads/b.txt": "A zebra."}
    write(Path(), files | {"first/create.lock": "", "first/uploads/a.txt": "The only copy."})
    release.run("""
        import pincite
        with pincite.open("first") as store:
            store.index("docs", "notes", "drive/uploads", "first/uploads")
            store.remove("drive/uploads/a.txt", "notes/comets.txt")
    """)
    Path("docs/usb/a.txt").unlink()  # This is what a bare mount point looks like.
    write(Path("docs"), {"b.txt": "A lantern."})
    Path("drive").rename("away")
    with pincite.open(Path("first").rename("second")) as store:
        store.index(notes.rename("papers"))
        assert store.index().removed == 0 and "comets.txt" not in names(store.search("comet"))
        assert {"docs/usb/a.txt", "drive/uploads/b.txt", "second/uploads/a.txt"} <= set(held(store))


def test_vectors_that_lack_e5s_prefixes_are_made_again_without_the_files(release, notes):
    card = BUILT_IN["e5-small"]
    shutil.copytree(files.fetch(card.model, card.revision, weights=True), "model")
    write(Path(), {"pincite.toml": "[[models.mine]]\nprotocol = 'local'\nmodel = './model'"})
    release.run("import pincite\nwith pincite.open() as store: store.index('notes', spaces=['mine'])")
    shutil.rmtree(notes)
    with pincite.open() as store:
        assert names(store.search("comet")) == ["comets.txt"] and store.add_space("mine").embedded == 3
        store.add_space("e5-small")
        mine, built_in = (store.search("sky", mode="vector", space=space).hits for space in ("mine", "e5-small"))
        assert [hit.score for hit in mine] == pytest.approx([hit.score for hit in built_in])


def test_a_store_keeps_its_picture_spaces_gains_figures_and_is_offered_siglip(release):
    write(Path("docs"), {"photo.png": photo(1), "report.pdf": illustrated(photo(2))})
    release.run("import pincite\nwith pincite.open() as store: store.index('docs', spaces=['minilm', 'dinov2-small'])")
    assert "pincite spaces add siglip" in cli("index").stderr and "pincite spaces add siglip" in cli("status").stdout
    with pincite.open() as store:
        assert {space.id: space.vectors for space in store.status().spaces} == {"minilm": 1, "dinov2-small": 2}
        assert store.search(image=photo(2)).hits[0].kind == "figure"
        assert store.add_space("siglip").embedded == 2
    assert "spaces add" not in cli("status").stdout


def test_the_release_refuses_a_newer_store_and_leaves_it_alone(release, notes):
    cli("index", notes)
    assert "Upgrade Pincite" in cli("status", status=1, PYTHONPATH=release.source, COVERAGE_PROCESS_CONFIG="").stderr


def test_the_released_manuals_snippets_and_examples_run_unchanged(release, tmp_path):
    shutil.copytree(release.folder / "pincite/sample", "pincite/sample", ignore=shutil.ignore_patterns("pictures"))
    pages = [release.folder / "README.md", *release.folder.glob("docs/*.md"), *release.folder.glob("*/README.md")]
    pattern = r"```python\n(.*?)```(?:\n+```text\n(.*?)```)?"
    snippets = [found for page in pages for found in re.findall(pattern, page.read_text("utf-8"), re.DOTALL)]
    assert len(snippets) > 12

    def run(*arguments):
        return subprocess.check_output([sys.executable, "-P", *arguments], text=True)

    with server(tmp_path, "serve", "--only", "gateway") as gateway:
        for code, shown in snippets:
            printed = run("-c", code.replace("http://127.0.0.1:8787", str(gateway.base_url).rstrip("/")))
            assert printed.strip(), code
            if "chunk(parts" in code:  # The third chunk that this lists is now the handbook's first table.
                printed, shown = ("".join(text.splitlines(True)[:2]) for text in (printed, shown))
            assert not shown or re.sub(r"[-\d.]+", "", printed).split() == re.sub(r"[-\d.]+", "", shown).split()
    for name, words in [("pipeline", "(handbook.pdf, page 2)"), ("ask", "[1] handbook.pdf"), ("tickets", "tickets/3")]:
        assert words in run(release.folder / "examples" / f"{name}.py")


def test_a_store_of_format_1_answers_from_its_sheets_and_gains_their_structure_when_they_are_read_again(release):
    rows = "".join(f"{tool},{price}\n" for price, tool in enumerate(["Hammer", "Ladder", "Chisel"], 11))
    write(Path("docs"), {"prices.csv": f"Tool,Price\n{rows}"})
    release.run("import pincite\nwith pincite.open('old') as store: store.index('docs')")
    with pincite.open("old") as store:
        for kind in ("text", "table"):
            [citation] = store.ask("What is the price of the ladder?").citations
            assert (citation.kind, citation.place, citation.quote) == (kind, "row 3", "Ladder | 12")
            store.index()
