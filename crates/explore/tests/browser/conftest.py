"""A server and a headless browser for the tests of the page. `crates/explore/check` runs them."""

import os
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

# Generous, so that a busy machine fails no test. Nothing here measures speed.
PATIENCE_MS = 60_000


class Server:
    def __init__(self):
        self.start(port=0)

    def start(self, port):
        command = [os.environ["EIGENFLOW_COMMAND"], "explore", "--no-open", "--port", str(port)]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()

    def stop(self):
        self.process.terminate()
        self.process.communicate()


@pytest.fixture
def server():
    running = Server()
    yield running
    running.stop()


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ["CHROMIUM"])


@pytest.fixture
def page(browser, server):
    """A blank tab. Its test fails if a script throws, or asks another server for anything."""
    context = browser.new_context(base_url=server.address, viewport={"width": 1280, "height": 900})
    context.set_default_timeout(PATIENCE_MS)
    tab = context.new_page()
    errors, requests = [], []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("request", lambda request: requests.append(request.url))
    yield tab
    context.close()
    assert errors == []
    assert [url for url in requests if not url.startswith(server.address)] == []
