import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.browser import KEEP_HISTORY, OFF_THE_NETWORK

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFF_THE_NETWORK)


@pytest.fixture
def page(browser):
    """Fails its test on any error in the page, or any request that leaves the machine."""
    page = browser.new_page(viewport={"width": 1280, "height": 900}, timezone_id="Asia/Tokyo")
    page.add_init_script(KEEP_HISTORY)
    page.set_default_timeout(90_000)
    faults, own = [], ("file:", "data:", "blob:", "http://127.0.0.1:")

    def note(message):
        if message.type == "error" and not message.location["url"].startswith("http://127.0.0.1:"):
            faults.append(message.text)

    page.on("console", note)
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append("a dialog"), dialog.dismiss()))
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    yield page
    page.close()
    assert not faults
