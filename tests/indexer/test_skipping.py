import zipfile
from pathlib import Path

import pytest

from pincite_indexer.sources.skipping import SECRETS, why_skipped
from tests.helpers import cli, names, write

KEY = "-----BEGIN " + "PRIVATE KEY-----"


@pytest.mark.parametrize(
    "name",
    ["id_rsa", "credentials", "secrets.prod.yaml", "client_secret_12.json", "Chrome Passwords.csv", "pincite.toml"],
)
def test_a_file_that_commonly_holds_secrets_is_known_by_its_name(name):
    assert why_skipped(name) == SECRETS


@pytest.mark.parametrize("name", ["Secrets of bread.pdf", "password-policy.txt", "tokenizer.json", "secrets.py"])
def test_a_document_about_secrets_is_read(name):
    assert why_skipped(name) is None


def test_text_with_no_extension_is_read_and_keys_stay_out(store):
    files = {
        "LICENCE": "Anyone may borrow the ladder.",
        "deploy": f"{KEY}\nladder",
        "program": b"\x7fELF\x00\x01 ladder",
        "passwords.txt": "The ladder's padlock opens with 4417.",
        "credentials/cv.txt": "I hold a ladder safety certificate.",
    }
    report = store.index(write(Path("docs"), files))
    assert sorted(names(store.search("ladder"))) == ["LICENCE", "cv.txt"]
    assert report.skipped == {SECRETS: 2, "unsupported type (no extension)": 1}
    store.index("docs/passwords.txt")
    store.index("docs")
    assert "passwords.txt" in names(store.search("padlock"))
    assert [Path(path).name for path in store.status().skipped_files] == ["deploy", "program"]


def test_an_archive_keeps_the_same_files_out(store):
    with zipfile.ZipFile("all.zip", "w") as archive:
        archive.writestr("README", "Anyone may borrow the ladder.")
        archive.writestr("project-4f2a.json", f'{{"private_key": "{KEY}", "id": "ladder"}}')
        for number in range(14):
            archive.writestr(f"{number}/credentials.json", '{"id": "ladder"}')
    [warning] = store.index("all.zip").warnings.values()
    assert [hit.place for hit in store.search("ladder").hits] == ["README, line 1"]
    assert "project-4f2a.json" in warning and warning.endswith("and 5 more, which `pincite parse` lists")


def test_every_skipped_file_is_listed_with_its_cause_and_the_remedy():
    files = {"a.txt": "A note.", "b.pages": "x", ".c.txt": "x", "d.txt": "x", ".pinciteignore": "d.txt"}
    assert "status --skipped" in cli("index", write(Path("docs"), files)).stdout
    listing = cli("status", "--skipped").stdout
    assert "b.pages: unsupported type (.pages); save it as a PDF" in listing
    assert ".c.txt: hidden; `pincite index` on this very path reads it" in listing
    assert "d.txt: ignored by" in listing and "a.txt" not in listing
    Path("docs/b.pages").unlink()
    cli("index")
    assert "b.pages" not in cli("status", "--skipped").stdout
