"""The manual's examples run, and its links lead somewhere."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pincite.settings import load_settings
from tests.helpers import ROOT, SAMPLE, write

PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("[a-z]*/README.md")]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_links_settings_and_python(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
    for settings in blocks(page, "toml"):
        load_settings(write(Path(), {"example.toml": settings}) / "example.toml")
    shutil.copytree(SAMPLE, "pincite/sample", ignore=shutil.ignore_patterns("pictures"))
    for code in blocks(page, "python") if page.name != "clients.md" else []:  # test_clients.py runs those
        assert subprocess.check_output([sys.executable, "-P", "-c", code])
