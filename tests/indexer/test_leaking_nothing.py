"""What was removed, ignored or deleted stays out, and a store is private."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
import tantivy
from hypothesis import given
from hypothesis import strategies as st

import pincite
from pincite_indexer.backends.embedded import keyword_index
from tests.helpers import NOTES, cli, cli_json, held, need, on_disk, write

SECRET = "The vault in Zanzibar opens with the word swordfish, says the keeper of the ledger."


@pytest.fixture
def docs(store):
    """A folder whose one secret file has been removed."""
    store.index(folder := write(Path("docs"), {"hr/secret.txt": SECRET, "hr/menu.txt": NOTES["bread.txt"]}))
    store.remove("docs/hr/secret.txt")
    return folder


def names_held(store):
    return sorted(Path(path).name for path in held(store))


def save_as_editors_do(file, text):
    Path("draft").write_text(text)
    Path("draft").replace(file)


CHANGES = {
    "nothing": lambda: None,
    "its folder is renamed": lambda: Path("docs/hr").rename("docs/staff"),
    "it is renamed": lambda: Path("docs/hr/secret.txt").rename("docs/plans.md"),
    "it is rewritten": lambda: Path("docs/hr/secret.txt").write_text("Something else entirely."),
    "an editor saves it": lambda: save_as_editors_do("docs/hr/secret.txt", SECRET + " It is now marlin."),
    "its folder is copied and deleted": lambda: (shutil.copytree("docs/hr", "docs/staff"), shutil.rmtree("docs/hr")),
    "it is saved, and its folder renamed": lambda: (
        save_as_editors_do("docs/hr/secret.txt", SECRET + " It is now marlin."),
        Path("docs/hr").rename("docs/staff"),
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_removed_file_stays_out_until_that_very_path_is_named(store, docs, change):
    CHANGES[change]()
    [secret] = [file.absolute() for file in docs.rglob("*.*") if file.name != "menu.txt"]
    for paths in (["docs"], [], [secret.parent]):
        report = store.index(*paths)
        assert names_held(store) == ["menu.txt"]
    assert list(report.kept_out) == list(store.status().kept_out) == [str(secret)]
    assert "removed" in store.why("vault", secret).reason
    store.index(secret)
    Path("docs").rename("papers")
    store.index("papers")
    assert not store.status().kept_out and sum(path.startswith("papers") for path in held(store)) == 2


def test_a_removed_file_stays_out_when_the_root_is_renamed_or_it_leaves_and_returns(store, docs):
    Path("docs/hr").rename("elsewhere")
    store.index()
    Path("elsewhere").rename("docs/hr")
    store.index()
    store.index(docs.rename("papers"))
    assert "secret.txt" not in names_held(store)
    assert "Kept out papers/hr/secret.txt: removed" in cli("status").stdout


@pytest.mark.parametrize(("sync_between", "text"), [(True, SECRET + " Again."), (False, NOTES["comets.txt"])])
def test_a_new_file_under_the_name_of_one_that_was_removed_and_deleted_is_indexed(store, docs, sync_between, text):
    Path("docs/hr/secret.txt").unlink()
    if sync_between:
        store.index()
    write(docs, {"hr/secret.txt": text, "hr/other.txt": "This may get the old inode."})
    store.index()
    assert names_held(store) == ["menu.txt", "other.txt", "secret.txt"] and not store.status().kept_out


def test_a_removed_folder_stays_out_with_whatever_it_gains(store, docs):
    store.remove("docs/hr")
    write(Path("docs/hr").rename("docs/staff"), {"new.txt": "New."})
    assert store.index("docs").skipped == {"removed": 1} and held(store) == []
    shutil.copytree("docs", "copy")
    shutil.rmtree("docs")
    assert store.index("copy").added == 0
    store.index("copy/staff")
    assert names_held(store) == ["menu.txt", "new.txt"]


def test_a_new_folder_with_the_same_names_is_not_the_removed_one(store, docs):
    store.remove("docs/hr")
    shutil.rmtree("docs/hr")
    assert store.index(write(docs, {"2025/hr/secret.txt": "New.", "2025/hr/menu.txt": "Soup."})).added == 2


def test_a_copy_that_was_kept_outlives_the_removal_of_its_twin(store, notes):
    store.index(write(notes, {"copy.txt": NOTES["comets.txt"]}))
    store.remove(notes / "comets.txt")
    (notes / "comets.txt").unlink()
    (notes / "copy.txt").rename(notes / "sky.txt")
    store.index()
    assert "sky.txt" in names_held(store)


@pytest.mark.parametrize("named", ["docs/hr", "docs/hr/private", "docs/hr/private/pay.txt"])
def test_a_pinciteignore_above_the_named_folder_counts(named):
    write(Path("docs"), {".pinciteignore": "private/", "hr/private/pay.txt": SECRET})
    said = cli("index", named).stdout
    assert "Kept out: docs/hr/private" in said and "`private/` in" in said and cli_json("status")["documents"] == 0


def test_ignore_files_below_count_and_a_gitignore_above_does_not(store):
    rules = {
        ".gitignore": "docs/\n*.md",
        "docs/.gitignore": "settings.py\n*.csv\n!\nbroken\\",
        "docs/hr/.pinciteignore": "!\n/pay.txt\n!kept.csv",
        "docs/hr/deep/.gitignore": "!secret.txt",
        "docs/.pinciteignore": "secret.txt",
    }
    files = ["a.md", "settings.py", "pay.txt", "hr/pay.txt", "hr/kept.csv", "hr/out.csv", "hr/deep/secret.txt"]
    write(Path(), rules | {f"docs/{name}": f"The text of {name}" for name in files})
    report = store.index("docs")
    assert held(store) == ["docs/a.md", "docs/hr/kept.csv", "docs/pay.txt"] and report.skipped["ignored"] == 4
    settings = Path("docs/settings.py").absolute()
    assert store.status().kept_out[str(settings)] == f"ignored by `settings.py` in {settings.with_name('.gitignore')}"


def test_a_folder_within_a_followed_one_takes_over_its_rules():
    rules = {"pincite.toml": "index.ignore = ['private/']", "docs/.gitignore": "local.txt\nbuilt/"}
    write(Path(), rules | {f"docs/{name}": SECRET for name in ("sub/local.txt", "private/a.txt", "built/a.txt")})
    with pincite.open() as store:
        store.index("docs/sub", "docs/private", "docs/built")
        kept_out = [os.path.relpath(path) for path in store.index("docs").kept_out]
        assert held(store) == ["docs/built/a.txt"] and kept_out == ["docs/private", "docs/sub/local.txt"]


def test_a_pinciteignore_that_is_a_broken_link_lets_nothing_in(store, notes):
    (notes / ".pinciteignore").symlink_to("elsewhere")
    assert "cannot be read" in store.index(notes).failed[str(notes)] and held(store) == []


def test_a_folder_that_is_removed_by_the_name_that_it_had_stays_out(store, docs):
    Path("docs/hr").rename("docs/staff")
    assert store.remove("docs/hr") == 1 and store.index().added == 0


def test_a_root_that_comes_to_be_ignored_is_dropped_and_a_setting_disregards_the_rule(store, notes):
    store.index(write(notes, {"private/a.txt": SECRET}) / "private")
    write(notes, {".pinciteignore": "private"})
    assert store.index().removed == 1
    write(Path(), {"pincite.toml": "index.use_ignore_files = false"})
    assert cli_json("index")["added"] == 1


def test_a_pinciteignore_that_cannot_be_understood_lets_nothing_in(notes):
    write(notes, {"private/a.txt": SECRET, ".pinciteignore": "private\\"})
    assert "`private\\` in" in cli("index", notes, status=3).stderr and cli_json("status")["chunks"] == 0


PATTERNS = ["*", "*.txt", "a", "a/", "/a", "a/b", "*/", "**/b", "a/**", "a/*", "b.txt", "/b.txt", "a/**/b.txt", "[ab]/"]
LINES = st.lists(st.builds(str.__add__, st.sampled_from(["", "", "!"]), st.sampled_from(PATTERNS)), max_size=4)


@given(top=LINES, inner=LINES)
def test_ignore_files_mean_what_they_mean_to_git(store, top, inner):
    from pincite_indexer.pipeline.inventory import take_inventory

    git = need(shutil.which("git"), "git")
    files = {f"{folder}{name}.txt": "Text." for folder in ("", "a/", "b/", "a/a/", "a/b/") for name in "ab"}
    docs = write(Path("docs").absolute(), files | {".gitignore": "\n".join(top), "a/.gitignore": "\n".join(inner)})
    subprocess.check_call([git, "init", "--quiet", docs])
    listed = subprocess.check_output([git, "ls-files", "-o", "--exclude-per-directory=.gitignore"], cwd=docs, text=True)
    [walk] = take_inventory(store.catalog, [docs], named=True, patterns=(), use_ignore_files=True).walks
    assert {os.path.relpath(file.path, docs) for file in walk.files} == files.keys() & listed.split()


def counts_on_disk(store, term):
    """Deleted entries count too. No segment may lie on disk that the index has let go of."""
    searchers = {level: tantivy.Index.open(str(level)).searcher() for level in store.folder.glob("keywords/*s")}
    assert all(len(list(level.glob("*.term"))) == each.num_segments for level, each in searchers.items())
    return [each.doc_freq("text", term) for each in searchers.values()]


@pytest.mark.parametrize("how", ["deleted", "ignored"])
def test_a_sync_wipes_the_words_of_what_it_drops(store, notes, monkeypatch, how):
    monkeypatch.setattr(keyword_index, "REWRITE_BELOW_CHUNKS", 0)  # As in a large store.
    monkeypatch.setattr(keyword_index, "MAX_DELETED_SHARE", 1)
    store.index(write(notes, {"secret.txt": SECRET}))
    (notes / "secret.txt").unlink() if how == "deleted" else write(notes, {".pinciteignore": "secret.txt"})
    store.index()
    assert counts_on_disk(store, "zanzibar") == [0, 0] and b"anzibar" not in on_disk(store.folder)


def test_files_that_could_not_be_deleted_while_they_were_open_go_at_the_next_sync(store, notes):
    """Windows refuses to delete a file that a search has mapped. Here such files are put back instead."""
    store.index(write(notes, {"secret.txt": SECRET}))
    mapped = {file: file.read_bytes() for file in store.folder.glob("keywords/*/" + "?" * 32 + ".*")}
    store.remove(notes / "secret.txt")
    write(Path(), mapped)
    store.index()
    assert counts_on_disk(store, "zanzibar") == [0, 0]


def readable_by_others(path):
    if not path.stat().st_mode & 0o077:
        return []
    return [file for entry in path.iterdir() for file in readable_by_others(entry)] if path.is_dir() else [path.name]


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such permissions")
def test_a_store_or_a_backup_in_an_existing_folder_is_private(notes):
    for folder in ("empty", "backup", "shared"):
        Path(folder).mkdir()
        Path(folder).chmod(0o755)
    write(Path("shared"), {"mine.txt": "Mine.", "uv.lock": "Mine.", "eval/mine.md": "Mine."})
    write(notes, {"questions.jsonl": '{"question": "comet", "file": "comets.txt"}'})
    for folder in ("empty", "shared"):
        cli("index", notes, "--store", folder)
    cli("backup", "backup", "--store", "shared")
    for folder in ("shared", "scores"):
        cli("eval", notes, "--store", folder)
    assert [readable_by_others(Path(folder)) for folder in ("empty", "backup", "scores")] == [[], [], []]
    assert set(readable_by_others(Path("shared"))) - {"writer.lock", "keywords.lock", "writer.txt"} == {
        "mine.txt",
        "uv.lock",
        "mine.md",
    }


def test_the_uploads_of_a_backup_are_not_indexed_as_documents(store, notes):
    store.index(write(store.folder / "uploads", {"secret.txt": SECRET}))
    with pytest.raises(pincite.InvalidRequest, match="among the uploads"):
        store.backup(store.folder / "uploads/backup")
    store.backup(notes / "backup")
    with pincite.open("second") as second:
        assert second.index(notes).added == 3
