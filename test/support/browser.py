"""The system's Chromium, driven by Playwright."""

import shutil
from contextlib import contextmanager

PATIENCE_MS = 180_000
"""A loaded machine has passed Playwright's own 30 seconds."""
LEAST_CONTRAST = """() => {
  const light = (colour) => colour.match(/[\\d.]+/g).slice(0, 3)
    .map((v) => (v /= 255) <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4)
    .reduce((sum, v, n) => sum + v * [0.2126, 0.7152, 0.0722][n], 0.05);
  const behind = (e) => {
    const colour = getComputedStyle(e).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : colour;
  };
  const written = (e) => [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim());
  const ink = (e) => getComputedStyle(e)[e.ownerSVGElement ? "fill" : "color"];
  const ratios = [...document.querySelectorAll("body *")]
    .filter((e) => e.checkVisibility() && written(e))
    .map((e) => light(ink(e)) / light(behind(e)));
  return [Math.min(...ratios.map((r) => Math.max(r, 1 / r))), light(behind(document.body))];
}"""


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
