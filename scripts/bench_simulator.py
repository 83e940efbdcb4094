"""What the airflow simulator costs a reader. Writes data/performance/tables/simulator.csv.

The airflow page is built on its own and opened from a file in headless Chromium, without a GPU, in a window
of 1280 × 1100 that shows both views. At each fan duty it runs for a second to warm up, and then the page's
clock times every animation callback of the simulator for 240 frames. That is script time: the browser's own
painting comes after it. The size is that of the simulator's markup, script with its flow data, and
stylesheet, each gzipped at level 6.
"""

from __future__ import annotations

import gzip
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from performance_tables import Row, save
from playwright.sync_api import sync_playwright

from benchtrail.report.draft.starter import ensure_site

ROOT = Path(__file__).parent.parent
DUTIES, FRAMES = (20, 30, 75), 240
TIME_FRAMES = """window.costs = [];
const ask = requestAnimationFrame;
window.requestAnimationFrame = (callback) => ask((now) => {
    const start = performance.now();
    callback(now);
    if (callback.name === "frame") costs.push([now, performance.now() - start]);
});"""


def build(folder: Path) -> Path:
    shutil.copytree(ROOT / "data/rtx-5060-ti", folder / "data/rtx-5060-ti")
    ensure_site(folder)
    (folder / "docs/manual").mkdir()
    (folder / "docs/manual/simulator.md").write_text("# Manual")
    (folder / "docs/reports").mkdir(exist_ok=True)
    (folder / "docs/reports/rtx-5060-ti.md").write_text("# Report\n\n## The thermal wall")
    shutil.copy(ROOT / "docs/airflow.md", folder / "docs")
    environment = os.environ | {"BENCHTRAIL_NO_PYODIDE": "1"}
    subprocess.run([sys.executable, "-m", "benchtrail", "build"], cwd=folder, env=environment, check=True)
    return folder / "site"


def gzipped_kilobytes(site: Path) -> float:
    markup = re.findall(
        rb'(?s)<section class="bt-air".*?</section>', (site / "airflow/index.html").read_bytes()
    )
    files = [path.read_bytes() for path in site.glob("assets/benchtrail/airflow/*")]
    return sum(len(gzip.compress(part, 6)) for part in [*markup, *files]) / 1000


def frame_costs(site: Path) -> list[Row]:
    rows: list[Row] = []
    with sync_playwright() as playwright:
        path = next(
            filter(
                None,
                map(
                    shutil.which, ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
                ),
            ),
            None,
        )
        browser = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        page = browser.new_page(viewport={"width": 1280, "height": 1100})
        page.add_init_script(TIME_FRAMES)
        for duty in DUTIES:
            page.goto(f"{(site / 'airflow/index.html').as_uri()}?duty={duty}")
            page.wait_for_timeout(1000)
            page.evaluate("costs.length = 0")
            page.wait_for_function(f"costs.length >= {FRAMES}", polling=500, timeout=120_000)
            times, costs = np.array(page.evaluate("costs")[:FRAMES]).T
            rate = 1000 * (FRAMES - 1) / (times[-1] - times[0])
            spent = {f"frame_script.p{p} [ms]": f"{np.percentile(costs, p):.1f}" for p in (50, 95)}
            rows.append(
                {"duty": duty, **spent, "frame_script.n [count]": FRAMES, "frame_rate [Hz]": f"{rate:.0f}"}
            )
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        site = build(Path(folder))
        size, rows = gzipped_kilobytes(site), frame_costs(site)
    save("simulator", [{**row, "gzipped_size [kB]": f"{size:.1f}"} for row in rows])


if __name__ == "__main__":
    main()
