import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from web.servers import ThreadServer

TIMEOUT_MS = 120_000  # one assertion may wait for an upload, an analysis and a report


@pytest.fixture
def server(tmp_path):
    """A server of the empty directory `server.served_directory`."""
    running = ThreadServer(tmp_path)
    yield running
    running.stop_server()


@pytest.fixture(scope="package")
def browser():
    if not (executable := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=["--disable-gpu"])


@pytest.fixture(scope="package")
def browser_context(browser):
    """One context for all tests. Each server has its own port, and so its own storage."""
    return browser.new_context(viewport={"width": 1366, "height": 768})


@pytest.fixture
def page(browser_context):
    """A laptop-sized tab. The test fails if a script throws."""
    errors = []

    def record_error(event):
        errors.append(event.error)

    browser_context.on("weberror", record_error)
    yield browser_context.new_page()
    for tab in browser_context.pages:
        tab.close()
    browser_context.remove_listener("weberror", record_error)
    assert not errors
