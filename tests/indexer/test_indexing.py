"""Folders, text files, and runs that are repeated."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import pincite
from pincite_indexer.workers import local, spare
from pincite_indexer.workers.local import LocalWorkers
from tests.helpers import NOTES, eventually, names, pdf, write
from tests.indexer import jobs

TEXT = "Le café ferme à huit heures.\nCrème brûlée – “très” bon, 5 €.\n"


@pytest.mark.parametrize(
    "saved",
    [
        *(TEXT.encode(each) for each in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252")),
        TEXT.replace("\n", "\r\n").encode(),
    ],
)
def test_a_text_file_reads_the_same_however_it_was_saved(store, saved):
    store.index(write(Path("docs"), {"A.TXT": saved}))
    [hit] = store.search("cafe", mode="keyword").hits
    assert (hit.text, hit.page, hit.line, hit.boxes) == (TEXT.strip(), None, 1, [])


def test_clutter_is_skipped_and_counted(notes, tmp_path):
    clutter = {".git/a.txt": "x", ".env": "x", "node_modules/a.md": "x", "~$lock.docx": "x", "a.exe": "x"}
    write(notes, clutter)
    (notes / "loop").symlink_to(notes)
    (notes / "out.txt").symlink_to(write(tmp_path, {"secret.txt": "x"}) / "secret.txt")
    with pincite.open(notes / "store") as store:
        report = store.index(notes)
        assert report.added == 3 and report.complete
        expected = {
            "hidden": 2,
            "tool folder": 1,
            "lock file": 1,
            "unsupported type (.exe)": 1,
            "link": 2,
            "the store itself": 1,
        }
        assert report.skipped == store.status().skipped == expected


def test_a_second_run_follows_the_folder_and_embeds_only_what_is_new(store, notes):
    assert store.index(notes).embedded == 3
    assert (store.index(notes).unchanged, store.index(notes).embedded) == (3, 0)
    (notes / "comets.txt").rename(notes / "sky.txt")
    (notes / "bread.txt").unlink()
    write(notes, {"refunds.txt": "No money is ever returned.", "copy.txt": NOTES["comets.txt"]})
    report = store.index(notes)
    assert (report.added, report.updated, report.removed, report.embedded) == (2, 1, 2, 1)
    for mode in ("keyword", "vector", "hybrid"):
        found = store.search("comet dough money card", mode=mode)
        assert sorted(names(found)) == ["copy.txt", "refunds.txt", "sky.txt"]
        assert all("card" not in hit.text for hit in found.hits)


def test_a_folder_with_a_like_name_is_left_alone(store, notes):
    store.index(notes, write(Path("notes-old"), {"a.txt": "Old."}))
    assert store.index(notes).removed == 0 and store.status().documents == 4


def test_a_missing_folder_is_an_error_and_its_documents_stay(store, notes):
    store.index(notes)
    shutil.rmtree(notes)
    with pytest.raises(pincite.PinciteError, match="no file or folder"):
        store.index(notes)
    assert names(store.search("comet"))[0] == "comets.txt"


def test_a_half_written_file_keeps_its_old_text_until_it_is_whole(store):
    new = pdf(NOTES["bread.txt"])
    store.index(write(Path("docs"), {"a.pdf": pdf(NOTES["comets.txt"])}))
    assert store.index(write(Path("docs"), {"a.pdf": new[:500]})).failed
    assert store.status().files[0].error and "comet" in store.search("comet").hits[0].text
    assert store.index(write(Path("docs"), {"a.pdf": new})).complete
    assert [hit.text for hit in store.search("comet").hits] == [NOTES["bread.txt"]]


def test_a_name_that_is_not_text_is_reported(store, notes):
    try:
        (notes / os.fsdecode(b"caf\xe9.txt")).write_text("x")
    except OSError:
        pytest.skip("this file system has no such names")
    for _ in range(2):
        assert ["not valid UTF-8" in reason for reason in store.index(notes).failed.values()] == [True]


@pytest.mark.parametrize("damage", ["delete", "cut", "scramble"])
def test_derived_indexes_are_rebuilt_in_a_store_that_was_moved(notes, tmp_path, damage):
    with pincite.open("first") as store:
        store.index(notes)
        before = store.search("comet tail")
    moved = Path("first").rename("données 索引")
    for file in [*moved.glob("vectors/*"), *moved.glob("keywords/*.*")]:
        data = file.read_bytes()
        file.unlink()
        if damage != "delete":
            file.write_bytes(data[: len(data) // 2] if damage == "cut" else data[:-40] + bytes(40))
    with pincite.open(moved) as store:
        assert store.search("comet tail") == before


def test_a_store_of_a_newer_format_is_refused(store):
    with closing(sqlite3.connect(store.folder / "catalog.sqlite")) as catalog:
        catalog.execute("PRAGMA user_version = 99")
    with pytest.raises(pincite.PinciteError, match="format 99"):
        pincite.open(store.folder)


def test_a_crash_or_a_hang_costs_only_its_own_job():
    results = dict(LocalWorkers(None, timeout=2).run(jobs.act, ["a", "crash", "b", "hang", "c"]))
    failures = {"crash": "its reader crashed", "hang": "its reader made no progress for 2 seconds"}
    assert results == {"a": "a", "b": "b", "c": "c", **failures}


def test_a_short_run_leaves_its_worker_to_the_next_for_a_while(monkeypatch):
    monkeypatch.setattr(local, "SHORT_RUN_SECONDS", 60)
    monkeypatch.setattr(spare, "KEPT_SECONDS", 2)
    [(_, first)], [(_, second)] = (LocalWorkers(None, timeout=77).run(jobs.process_id, ["a"]) for _ in range(2))
    assert first == second
    eventually(lambda: not psutil.pid_exists(first))


def test_a_bare_mount_point_is_an_error_and_an_emptied_folder_is_not(store, notes):
    store.index(notes)
    drive = notes.rename("drive")
    notes.mkdir()
    with pytest.raises(pincite.PinciteError, match="drive mounted"):
        store.index(notes)
    notes.rmdir()
    for file in drive.rename(notes).iterdir():
        file.unlink()
    assert store.index(notes).removed == 3


def test_a_hidden_folder_that_was_named_outlives_a_run_on_its_parent(store, notes):
    store.index(notes, write(notes / ".diary", {"a.txt": "Walrus."}))
    assert store.index(notes).removed == 0 and names(store.search("walrus", mode="keyword")) == ["a.txt"]


def test_a_file_that_is_caught_empty_keeps_its_text(store, notes):
    store.index(notes)
    assert store.index(write(notes, {"comets.txt": ""})).failed and names(store.search("comet"))[0] == "comets.txt"


def test_a_named_file_that_cannot_be_read_is_a_failure(store):
    assert "unsupported type" in str(store.index(write(Path(), {"a.exe": "x"}) / "a.exe").failed)
