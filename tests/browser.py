"""Headless Chromium for the tests of our pages."""

import contextlib
import shutil

import pytest


@contextlib.contextmanager
def open_page(**context_options):
    """A Playwright page in the `chromium` on PATH, or a skip without one. A script error on it fails the test."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None:
        pytest.skip("needs chromium on PATH (Debian: apt install chromium)")
    errors = []
    with sync_playwright() as playwright:
        # Without a GPU, WebGL comes from the software renderer.
        browser = playwright.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])
        with contextlib.closing(browser):
            page = browser.new_context(**context_options).new_page()
            page.on("pageerror", lambda error: errors.append(error.stack))
            yield page
    assert not errors, errors
