"""Debian's Chromium, which can reach nothing but this machine."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.support.servers import give_up

expect.set_options(timeout=60_000)  # reached only by a test that fails

# The first has no browser's window to start for each test, and is quicker.
PROGRAMS = ("chromium-headless-shell", "chromium", "chromium-browser")
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    found = next(filter(None, map(shutil.which, PROGRAMS)), None)
    path = found or give_up("chromium is not installed; .ci/install-servers installs it")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=FLAGS)
        try:
            yield browser
        finally:
            browser.close()


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def open_signed_in(page, path, token):
    """For a test that is not about signing in, this saves a page."""
    own_page = {"Sec-Fetch-Site": "same-origin"}
    page.request.post("/sign-in", form={"token": token}, headers=own_page, max_redirects=0)
    page.goto(path)
