"""How long a site takes to build, beside Quarto where that is installed.

    python scripts/bench_build.py [report] [quarto] [serve] [scale] [large]

report  Ten pages with 20 numbers and 20 line figures, each figure from its own table of 60 rows. `cold` has
        no cache and no site; `unchanged` follows it at once; `table changed` follows an edit of one table.
quarto  The same pages and tables in Quarto, with pandas and Altair drawing static SVG, and `freeze: auto`.
        `unchanged` is its frozen render. QUARTO names the program if it is not on the PATH.
serve   The same project under `benchtrail serve`: the time from saving a page or a table until the server
        answers with the new text.
scale   A cold build of 100 and of 1,000 runs of 100 requests, each run with its page. Memory is the peak of
        the resident memory of the build and its children together, sampled every 20 ms.
large   Two sites, and the size of the first page of each: 200 pages like those of `report`, with 400
        figures, and one page with a line of 10,000 points.

Times are wall times of whole commands, start-up included. Every repeat is a row. Pyodide is published, from
the user's cache. An untimed build comes first, so that neither tool pays for being newly installed.
All inputs are generated from a fixed seed and thrown away. Each part writes its own table under
data/performance/tables/, and BENCH_REPEATS sets the number of repeats.
"""

from __future__ import annotations

import os
import random
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
from performance_tables import Row
from timed_commands import BENCHTRAIL, ENVIRONMENT, REPEATS, clear, measured, run_parts

from benchtrail.report.draft.starter import ensure_site
from benchtrail.runs.writer import RunWriter, new_id

PAGES, FIGURES, ROWS, REQUESTS = 10, 2, 60, 100

OUR_SECTION = """
{{% set rows = runs("bench", table="{table}") %}}
The best throughput is {{{{ rows.best("throughput", better="higher").throughput }}}}.

{{{{ line(rows, x="load", y="throughput", title="Throughput of {table}") }}}}
"""
QUARTO_SECTION = """
```{{python}}
rows = pd.read_csv("data/bench/tables/{table}.csv").rename(columns={{"throughput [tok/s]": "throughput"}})
```

The best throughput is `{{python}} f"{{rows.throughput.max():.1f}}"` tok/s.

```{{python}}
alt.Chart(rows, title="Throughput of {table}").mark_line(point=True).encode(x="load", y="throughput")
```
"""
QUARTO_HEAD = """---
title: Report
---

```{python}
import altair as alt
import pandas as pd

_ = alt.renderers.enable("svg")
```
"""


def write_table(project: Path, table: str, best: float | None = None, rows: int = ROWS) -> None:
    noise = random.Random(table)
    numbers = [round(900 * load / (load + 12) + noise.gauss(0, 9), 1) for load in range(1, rows + 1)]
    numbers[-1] = best or numbers[-1]
    path = project / "data" / "bench" / "tables" / f"{table}.csv"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("load,throughput [tok/s]\n" + "".join(f"{i},{x}\n" for i, x in enumerate(numbers, 1)))


def write_pages(
    project: Path, folder: Path, suffix: str, head: str, section: str, pages: int = PAGES
) -> None:
    folder.mkdir(exist_ok=True)
    for page in range(pages):
        tables = [f"t{page * FIGURES + figure}" for figure in range(FIGURES)]
        for table in tables:
            write_table(project, table)
        text = head + "".join(section.format(table=table) for table in tables)
        (folder / f"{f'page{page}' if page else 'index'}{suffix}").write_text(text)


def write_report(project: Path, pages: int = PAGES) -> None:
    write_pages(project, project / "docs", ".md", "# Report\n", OUR_SECTION, pages)
    ensure_site(project)


def write_long_line(project: Path) -> None:
    write_table(project, "long", rows=10_000)
    ensure_site(project)
    (project / "docs").mkdir(exist_ok=True)
    (project / "docs" / "index.md").write_text("# Report\n" + OUR_SECTION.format(table="long"))


def write_runs(project: Path, count: int) -> None:
    noise, attempt = random.Random(count), new_id()
    for index in range(count):
        labels = {"study": "bench", "profile": f"p{index // 20}", "concurrency": index % 20 + 1, "repeat": 1}
        with RunWriter(project / "data", labels, "simulated", attempt) as run:
            requests, chunks, sent = [], [], 0
            for number in range(REQUESTS):
                times = [sent + round(noise.lognormvariate(11, 0.3))]
                for _ in range(63):
                    times.append(times[-1] + noise.randrange(15_000, 25_000))
                stamps = {"scheduled": sent, "sent": sent, "first": times[0], "last": times[-1]}
                requests.append({"id": number, **stamps, "prompt_tokens": 512, "output_tokens": len(times)})
                chunks.append({"id": number, "times": times})
                sent = times[-1]
            run.append("requests.jsonl", requests)
            run.append("chunks.jsonl.gz", chunks)
    ensure_site(project)
    page = '# Report\n\n{{ line(runs("bench", profile="p0"), x="concurrency", y="ttft.p50") }}\n'
    (project / "docs" / "index.md").write_text(page)


def timed(command: list[str], project: Path) -> float:
    start = time.perf_counter()
    finished = subprocess.run(command, cwd=project, env=ENVIRONMENT, capture_output=True, text=True)
    if finished.returncode:
        sys.exit(finished.stderr)
    return round(time.perf_counter() - start, 2)


def three_builds(project: Path, tool: str, command: list[str], site: str, *caches: str) -> Iterator[Row]:
    for repeat in range(1, REPEATS + 1):
        clear(project, site, *caches)
        write_table(project, "t0")
        for case in ("cold", "unchanged", "table changed"):
            if case == "table changed":
                write_table(project, "t0", best=987.6)
            seconds = timed(command, project)
            stale = case == "table changed" and "987.6" not in (project / site / "index.html").read_text()
            number = "stale" if stale else "current"
            yield {"tool": tool, "case": case, "repeat": repeat, "time [s]": seconds, "number [text]": number}


def report(project: Path) -> Iterator[Row]:
    write_report(project)
    timed([*BENCHTRAIL, "build"], project)
    yield from three_builds(project, "benchtrail", [*BENCHTRAIL, "build"], "site", ".cache")


def quarto(project: Path) -> Iterator[Row]:
    if not (program := shutil.which(os.environ.get("QUARTO", "quarto"))):
        print("Quarto is not installed, so its table is left as it is.", file=sys.stderr)
        return
    version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
    write_pages(project, project, ".qmd", QUARTO_HEAD, QUARTO_SECTION)
    settings = "project: {type: website}\nexecute: {freeze: auto, echo: false}\n"
    (project / "_quarto.yml").write_text(settings)
    timed([program, "render", "index.qmd"], project)
    tool = f"Quarto {version.strip()}"
    yield from three_builds(project, tool, [program, "render"], "_site", "_freeze", ".quarto")


def serve(project: Path) -> Iterator[Row]:
    write_report(project)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    def wait_for(text: str, client: httpx.Client) -> float:
        start = time.perf_counter()
        while (waited := time.perf_counter() - start) < 60:
            with suppress(httpx.TransportError):
                if text in client.get(f"http://127.0.0.1:{port}/").text:
                    return round(waited := time.perf_counter() - start, 2)
            time.sleep(0.03)
        sys.exit(f'The server did not show "{text}" in {waited:.0f} s.')

    command = [*BENCHTRAIL, "serve", "--port", str(port)]
    with subprocess.Popen(command, cwd=project, env=ENVIRONMENT, stderr=subprocess.DEVNULL) as server:
        try:
            with httpx.Client(trust_env=False, timeout=60) as client:
                wait_for("Report", client)
                for repeat in range(1, REPEATS + 1):
                    time.sleep(1 + repeat / 7)
                    with (project / "docs" / "index.md").open("a") as page:
                        page.write(f"\nThis is edit{repeat}.\n")
                    yield {"edit": "page", "repeat": repeat, "time [s]": wait_for(f"edit{repeat}", client)}
                    time.sleep(1 + repeat / 7)
                    write_table(project, "t0", best=(best := 900.5 + repeat))
                    yield {"edit": "table", "repeat": repeat, "time [s]": wait_for(f"{best} tok/s", client)}
        finally:
            server.terminate()


def scale(project: Path) -> Iterator[Row]:
    for count in (100, 1000):
        clear(project, "data", "site", ".cache")
        write_runs(project, count)
        yield {"runs": count, **measured(project, "build")}


def large(project: Path) -> Iterator[Row]:
    sites: dict[str, Callable[[Path], None]] = {
        "200 pages with 400 figures": partial(write_report, pages=200),
        "A line of 10,000 points": write_long_line,
    }
    for name, write in sites.items():
        clear(project, "data", "docs")
        write(project)
        for repeat in range(1, REPEATS + 1):
            clear(project, "site", ".cache")
            for case in ("cold", "table changed") if "pages" in name else ("cold",):
                write_table(project, "t0", best=987.6 if case == "table changed" else None)
                seconds = timed([*BENCHTRAIL, "build"], project)
                page_kb = round((project / "site" / "index.html").stat().st_size / 1000)
                yield {
                    "site": name,
                    "case": case,
                    "repeat": repeat,
                    "time [s]": seconds,
                    "page [kB]": page_kb,
                }


if __name__ == "__main__":
    run_parts("build", [report, quarto, serve, scale, large], sys.argv[1:])
