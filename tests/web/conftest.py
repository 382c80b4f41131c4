import pytest


@pytest.fixture
def page(browser):
    """A page whose console must stay clean, but for replies that a test provokes on purpose."""
    with browser.new_context(viewport={"width": 1300, "height": 900}) as context:
        page, problems = context.new_page(), []
        page.set_default_timeout(60_000)
        page.on("pageerror", problems.append)
        page.on("console", lambda message: "status of 401" in message.text or problems.append(message.text))
        yield page
    assert problems == []
