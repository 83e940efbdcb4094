"""Real Chromium, on pages served from the loopback address."""

import contextlib
import functools
import http.server
import threading

import pytest

from support import needs


class _Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving(folder):
    """Gives the URL of a folder, with a closing slash."""
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(_Quiet, directory=folder)
    ) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop in the test's thread while this lives, so it does not outlive a module."""
    from playwright.sync_api import sync_playwright

    # The shell is the same engine without the browser around it, and takes half the CPU.
    names = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
    path = needs.program(*names, install="Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def open_page(browser):
    """Opens a URL with Playwright's context options. The page lists its `requested` URLs and its `errors`."""
    with contextlib.ExitStack() as stack:

        def open_(url, **options):
            context = stack.enter_context(browser.new_context(**options))
            page = context.new_page()
            page.requested, page.errors = [], []
            context.on("request", lambda request: page.requested.append(request.url))
            page.on("pageerror", lambda error: page.errors.append(str(error)))
            page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
            page.goto(url)
            return page

        yield open_


def serious_findings(page, within="html", rules=None):
    """What axe-core rates serious or critical, each with the first elements that have it."""
    axe = needs.ROOT / "node_modules" / "axe-core" / "axe.min.js"
    if not axe.exists():
        needs.missing("Run npm ci to install axe-core.")
    if not page.evaluate("'axe' in window"):
        page.add_script_tag(path=axe)
    options = {"resultTypes": ["violations"], **({"runOnly": rules} if rules else {})}
    found = page.evaluate(
        "async ([within, options]) => (await axe.run(within, options)).violations", [within, options]
    )
    return [
        (finding["id"], [(node["html"][:160], node["failureSummary"][:260]) for node in finding["nodes"][:4]])
        for finding in found
        if finding["impact"] in ("serious", "critical")
    ]
