"""Takes the README's picture from the built site: a report, with the trail of its first number open."""

from __future__ import annotations

import shutil
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import sync_playwright

PAGE = "reports/measured-here/"
PICTURE = "docs/assets/screenshot.png"
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def main() -> None:
    browser_path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if not browser_path:
        sys.exit("Install Chromium, then run make screenshot again.")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(_QuietHandler, directory="site"))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=browser_path)
        page = browser.new_page(viewport={"width": 1400, "height": 820}, reduced_motion="reduce")
        page.goto(f"http://127.0.0.1:{server.server_port}/{PAGE}")
        page.locator(".bt-headline a").first.click()
        page.locator("dialog.bt-panel svg").first.wait_for()
        page.mouse.move(0, 0)
        page.screenshot(path=PICTURE, animations="disabled")
    print(f"Wrote {PICTURE}.")


if __name__ == "__main__":
    main()
