import os
import shutil
from contextlib import ExitStack

import pytest

from tests.web import samples
from tutorium.datasets.rooms import write_rooms
from tutorium.web.viewer import serving


@pytest.fixture
def corpus(tmp_path):
    path = tmp_path / "rooms.jsonl"
    write_rooms([samples.uniforms(), samples.fork(), samples.bridges()], path)
    return path


@pytest.fixture
def serve():
    """Start a viewer on a free port for the length of the test. Gives its URL."""
    with ExitStack() as servers:
        yield lambda rooms, **options: servers.enter_context(serving(rooms, **{"port": 0} | options))


# Not for the whole session: Playwright keeps an event loop running, which would break later `asyncio.run`s.
@pytest.fixture(scope="module")
def chromium():
    from playwright.sync_api import expect, sync_playwright

    path = shutil.which("chromium")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("browser tests need chromium on the PATH")
    expect.set_options(timeout=20_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Open a page in a browser profile of its own. The test fails if a script on it does."""
    errors, pages = [], []

    def open_page():
        pages.append(chromium.new_page())
        pages[-1].on("pageerror", lambda error: errors.append(error.message))
        return pages[-1]

    yield open_page
    for page in pages:
        page.close()
    assert not errors


@pytest.fixture
def page(new_page):
    return new_page()
