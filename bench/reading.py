"""How soon a hit opens and a page turns in Chromium, in a short file and a long one: python -m bench.reading PDF..."""

import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

import pincite
from bench.harness import PINCITE, serving, table
from bench.indexing import queries_from
from bench.peers.stack import pages

# This runs in the page, so the time that Playwright takes to ask is not counted.
_TIMED = """async () => {
    const $ = (selector) => document.querySelector(selector), box = () => $("page-reader [name=page]");
    const shown = () => [$(`[data-number="${box().value}"] img`)].find((image) => image?.naturalWidth);
    const [before, started] = [shown(), performance.now()];
    %s;
    while (!shown() || shown() === before) await new Promise(requestAnimationFrame);
    return performance.now() - started;
}"""
ACTIONS = {
    "A hit opens": "document.querySelectorAll('a.open')[3].click()",
    "A jump to a far page": "box().value = (+box().value + (box().max >> 1)) % (box().max - 1) + 1;"
    "box().form.requestSubmit()",
    "The next page": "$('[data-turn=\"1\"]').click()",
}


def row(file: Path, page: Page) -> list[str]:
    with tempfile.TemporaryDirectory() as scratch, pincite.open(Path(scratch, "store")) as store:
        (folder := Path(scratch, "files")).mkdir()
        store.index(shutil.copy(file, folder), figures=False)
        texts, times = [text for _, _, text in pages(folder)], defaultdict(list)
        with serving([*PINCITE, "serve", "--port", "{port}", "--store", store.folder], "/readyz") as (url, _):
            for query in queries_from(texts)[:15]:
                page.goto(f"{url}/?q={query}")
                for name, action in ACTIONS.items():
                    page.wait_for_timeout(400)  # A person reads for a moment, while the neighbouring pages are fetched.
                    times[name].append(page.evaluate(_TIMED % action))
    return [f"{len(texts):,}", *(f"{statistics.median(each):.0f}" for each in times.values())]


if __name__ == "__main__":
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        table(["Pages", *(f"{name}, ms" for name in ACTIONS)], [row(Path(each), tab) for each in sys.argv[1:]])
