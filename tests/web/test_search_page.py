"""The search page, in a real browser."""

import io

import numpy as np
from PIL import Image

from tests.helpers import NOTES, cli, pdf, server, write


def test_a_hits_lines_are_marked_on_its_page(browser, tmp_path):
    write(tmp_path, {"docs/a.pdf": pdf(NOTES["bread.txt"], [(90, 200, "Comets", 20), (90, 230, NOTES["comets.txt"])])})
    cli("index", "docs")
    with server(tmp_path) as client, browser.new_page() as page:
        page.goto(str(client.base_url))
        page.get_by_role("searchbox").fill("comet tail")
        page.keyboard.press("Enter")
        assert "page 2" in page.locator(".hit").first.inner_text()
        page.wait_for_load_state("networkidle")
        pixels = np.array(Image.open(io.BytesIO(page.locator(".page img").screenshot())).convert("RGB"), int)[
            5:400, 5:-5
        ]
        rows, columns = np.nonzero(pixels[..., 0] - pixels[..., 2] > 60)  # yellow
        ink = pixels[..., 0] < 100
        assert ink.any() and ink[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1].sum() == ink.sum()

        write(tmp_path, {"docs/a.pdf": pdf("Something else.")})
        page.reload()
        assert "has changed" in page.locator("aside").inner_text() and page.locator("rect").count() == 0


def test_markup_shows_as_text(browser, tmp_path):
    write(tmp_path, {"docs/<i>.txt": "<b>bold</b> comet"})
    cli("index", "docs")
    with server(tmp_path) as client, browser.new_page() as page:
        page.goto(f'{client.base_url}/?q="><u>comet')
        assert "<i>.txt" in page.inner_text("main") and "<b>bold</b>" in page.inner_text("main")
        assert page.locator("b, i, u").count() == 0
