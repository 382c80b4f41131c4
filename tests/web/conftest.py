import re
from contextlib import ExitStack

import pytest

import pincite
from tests.helpers import server, write


@pytest.fixture
def page(browser):
    """A page whose console must stay clean, but for replies that a test provokes on purpose."""
    with browser.new_context(viewport={"width": 1300, "height": 900}) as context:
        page, problems = context.new_page(), []
        provoked = re.compile("status of 40[13]|ERR_INTERNET_DISCONNECTED")
        page.set_default_timeout(20_000)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: provoked.search(message.text) or problems.append(message.text))
        yield page
    assert problems == []


@pytest.fixture
def serve(page, tmp_path):
    """Indexes files under docs/, starts a server on them, and returns its client. `client.open` goes to a page."""
    with ExitStack() as stack:

        def start(files=None, *arguments, **environment):
            if files:
                with pincite.open(tmp_path / ".pincite") as store:
                    store.index(write(tmp_path / "docs", files), spaces=["minilm"])
            client = stack.enter_context(server(tmp_path, *arguments, **environment))
            client.open = lambda address: page.goto(f"{client.base_url}{address}")
            return client

        yield start
        page.goto("about:blank")  # A page that follows the server would report that it has gone.
