"""Backups, moves, drives and links: a store neither loses a document nor gives a wrong one."""

import os
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import pincite
from tests.helpers import NOTES, cli, cli_json, held, mounted, names, write

IN_NOTES = sorted(f"notes/{name}" for name in NOTES)


@pytest.mark.both_backends
@pytest.mark.parametrize("copy", ["backup", "plain"])
def test_no_index_trusts_a_catalog_that_was_put_back(notes, copy):
    cli("index", notes)
    cli("backup", "copy") if copy == "backup" else shutil.copytree(".pincite", "copy")
    assert not list(Path("copy").glob("*-wal"))
    cli("index", write(notes, {"walrus.txt": "A walrus eats clams."}))
    (notes / "walrus.txt").unlink()
    cli("index")
    shutil.copy("copy/catalog.sqlite", ".pincite")
    cli("index", write(notes, {"lantern.txt": "A lantern burns oil."}))
    with pincite.open() as store:
        assert store.search("A walrus eats clams.", mode="vector").hits[0].score < 0.5
        assert store.search("A lantern burns oil.", mode="vector").hits[0].score > 0.9
        assert held(store) == sorted([*IN_NOTES, "notes/lantern.txt"])


def test_indexes_that_have_counted_as_far_on_another_copy_are_rebuilt(notes):
    cli("index", notes)
    shutil.copytree(".pincite", "twin")
    for store, text in [(".pincite", "A walrus."), ("twin", "A lantern.")]:
        cli("index", write(Path(f"more{store}"), {"a.txt": text}), "--store", store)
    shutil.copy("twin/catalog.sqlite", ".pincite")
    with pincite.open() as store:
        assert store.search("walrus", mode="keyword").hits == [] and len(held(store)) == 4
        assert store.search("A lantern.", mode="vector").hits[0].score > 0.99


def test_a_store_that_is_closed_is_whole_in_its_catalog_file(notes):
    with pincite.open() as store:
        store.index(notes)
    assert not list(store.folder.glob("catalog.sqlite-*"))


@pytest.mark.parametrize("stray", [{}, {"stray.txt": "A stray note."}, {"comets.txt": "Stray."}])
@pytest.mark.parametrize("point", ["docs", "docs/usb"])
def test_the_documents_of_an_unmounted_drive_are_kept_and_other_folders_are_synced(notes, point, stray):
    with mounted(notes, point):
        cli("index", "docs", write(Path("other"), {"a.txt": "A walrus."}))
    write(Path(point), stray)
    write(Path("other"), {"b.txt": "A lantern."})
    for arguments in ([], ["docs", "other"]):
        assert "Is its drive mounted?" in cli("index", *arguments, status=3).stderr
    expected = sorted([*(f"{point}/{name}" for name in NOTES), "other/a.txt", "other/b.txt"])
    with pincite.open() as store:
        assert held(store) == expected
        with mounted(notes, point):
            (notes / "bread.txt").unlink()
            report = store.index()
            assert (report.complete, report.removed, report.embedded) == (True, 1, 0)


def test_a_drive_whose_mount_point_goes_with_it_is_kept_until_it_is_removed(store, notes):
    with mounted(notes, "docs/usb") as point:
        store.index("docs")
    point.rmdir()
    assert "pincite remove" in store.index("docs").failed[str(point.absolute())] and len(held(store)) == 3
    assert store.remove(point) == 3 and store.index().complete


def test_another_drive_on_the_same_mount_point_drops_nothing(store):
    for files in (NOTES, {"other.txt": "Another stick."}):
        with mounted(None, "docs/usb") as point:
            write(point, files)
            report = store.index("docs")
    assert not report.complete and len(held(store)) == 3


def test_a_stray_file_in_place_of_a_root_drops_nothing(store, notes):
    store.index(notes, write(Path("other"), {"a.txt": "A walrus."}))
    notes.rename("away")
    write(Path(), {"notes/stray.txt": "Stray.", "other/b.txt": "A lantern."})
    assert list(store.index().failed) == [str(notes)] and held(store) == [*IN_NOTES, "other/a.txt", "other/b.txt"]


def test_a_folder_that_was_copied_back_is_no_absent_drive(store, notes):
    store.index(notes)
    shutil.copytree(notes.rename("away"), notes)
    report = store.index()
    assert (report.complete, report.unchanged) == (True, 3)


@pytest.mark.parametrize("removed", ["old", "old/comets.txt"])
def test_remove_takes_a_path_as_written_before_it_follows_a_link(store, notes, removed):
    store.index(old := notes.rename("old"))
    old.rename("new")
    old.symlink_to("new")
    store.index("new")
    count = store.remove(removed)
    assert store.index().complete and len(held(store)) == 6 - count and "new/comets.txt" in held(store)


def test_what_was_indexed_through_a_link_is_removed_through_it(store, notes):
    Path("link").symlink_to(notes)
    store.index("link")
    assert store.remove("link") == 3


@pytest.mark.parametrize("settled", [False, True])
@pytest.mark.parametrize("in_place", [False, True])
def test_a_file_replaced_by_one_of_the_same_size_and_time_is_read_again(store, settled, in_place):
    file = write(Path("docs"), {"a.txt": "A walrus."}) / "a.txt"
    time.sleep(2.1 * settled)
    store.index("docs")
    stat, new = file.stat(), file if in_place else Path("new")
    new.write_text("A lizard.")
    os.utime(new, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    new.replace(file)
    assert "has changed" in store.why("walrus", file).notes[0]
    assert store.index().updated == 1 and store.search("lizard", mode="keyword").hits
    file.chmod(0o640)
    assert store.index().unchanged == 1


def test_a_sync_of_many_named_files_does_a_fixed_amount_of_work_for_each(store):
    def calls(count):
        import cProfile
        import pstats

        store.index(*write(Path("docs"), {f"{number}.txt": "Same." for number in range(count)}).iterdir())
        with cProfile.Profile() as profile:
            assert store.index().unchanged == count
        return pstats.Stats(profile).total_calls

    assert calls(50) * 4.5 > calls(200)


def test_a_named_file_that_is_deleted_from_a_followed_folder_is_simply_gone(store, notes):
    store.index(notes, notes / "comets.txt")
    (notes / "comets.txt").unlink()
    assert store.index().complete and store.index().complete and "comets.txt" not in names(store.search("comet"))


def test_a_store_in_a_network_folder_does_not_use_a_write_ahead_log(notes, monkeypatch):
    def modes(folder):
        with pincite.open(folder) as store:
            store.index(notes)
            assert len(held(store)) == 3
        for name in ("catalog", "traces"):
            with closing(sqlite3.connect(Path(folder, f"{name}.sqlite"))) as database:
                yield database.execute("PRAGMA journal_mode").fetchone()[0]

    (share := Path("share").absolute()).mkdir()
    table = psutil.disk_partitions(all=True)
    table.append(table[0]._replace(mountpoint=str(share), fstype="nfs4"))
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: table)
    assert list(modes("local")) == ["wal", "wal"]
    assert list(modes(share / "new")) == list(modes(Path("local").rename(share / "moved"))) == ["delete", "delete"]


def test_a_doubtful_encoding_is_named_with_its_file():
    text = "Le café ferme à huit heures, et la crème brûlée est très bonne. ".encode() * 5
    run = cli("index", write(Path("docs"), {"a.txt": text + b"\x92" + text}))
    [file] = cli_json("status")["files"]
    assert "a.txt" in run.stderr and file["warning"] in run.stderr and file["warning"] in cli("status").stdout
