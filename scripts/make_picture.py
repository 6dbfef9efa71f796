"""Writes docs/report.png, the README's picture, from the digits example. Needs Playwright, and chromium on PATH."""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import sync_playwright

import offdiag as od

ROOT = Path(__file__).resolve().parents[1]
QUIET = "--disable-background-networking --disable-component-update --disable-sync --no-first-run --disable-quic"
WIDTH = 1120


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("The picture needs chromium on PATH.")
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as driver, chdir(ROOT):
        path = Path(folder) / "report.html"
        od.evaluate(data="examples/digits.csv").save(path)
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET.split())
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.25)
        page.goto(path.as_uri())
        # Down to the fourth class: enough to show what the table is like.
        last = page.locator('[data-noun="classes"] tbody tr').nth(3).bounding_box()
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"]}
        page.screenshot(path="docs/report.png", clip=clip, full_page=True)
        browser.close()


if __name__ == "__main__":
    main()
