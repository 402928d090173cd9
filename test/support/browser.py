"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

PATIENCE_MS = 180_000
"""A loaded machine has passed Playwright's own 30 seconds."""


@contextmanager
def chromium():
    """Playwright turns Chromium's sandbox off by default, so this works as root too."""
    from playwright.sync_api import sync_playwright

    if not (path := shutil.which("chromium")):
        raise FileNotFoundError("chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path)
        try:
            yield browser
        finally:
            browser.close()
