"""Measures the sampler, the gate and the timeline into data/performance/tables/telemetry.csv.

Sampling: the load client runs flat out, 256 streams against a mock that never pauses between tokens, while a
second mock's simulated GPU is sampled. A gap is the time between two neighbouring samples in telemetry.csv.

Gate: under a load of 8 streams, the simulated card is put into slowdown at a seeded moment between samples.
`detection` runs from then until the sample that tripped the gate, and `cancellation` from that sample until
the server has no request left. The table has the worst of each.

Start: the time that monitoring adds to a run, with nothing to sample and with a simulated GPU; the median.

Timeline: a recording of 33,391 samples with noise on every series and 29 flagged samples, as the HTML of its
figure, both widths included.
"""

from __future__ import annotations

import csv
import math
import random
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import psutil
from performance_tables import Row, save

from benchtrail.analysis.readers.recorded import REQUESTS, TELEMETRY
from benchtrail.collect.load.measure import measure
from benchtrail.collect.load.workload import Workload
from benchtrail.collect.monitoring import Monitor, Monitoring, monitor
from benchtrail.collect.progress import Progress
from benchtrail.collect.target import Target
from benchtrail.mock.gpu import Design, Machine
from benchtrail.mock.server import Mock
from benchtrail.report.draft.starter import ensure_site
from benchtrail.runs.writer import RunWriter, new_id

COMMAND = [sys.executable, "-m", "benchtrail"]
INTERVALS_S = (0.1, 0.5)
LOAD_S = 10
TRIPS = 6
SAMPLES, FLAGS = 33_391, 29


@contextmanager
def mock_process(*flags: str) -> Iterator[Target]:
    command = [*COMMAND, "mock", "--port", "0", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        assert process.stdout
        try:
            yield Target(process.stdout.readline().strip(), "mock", simulated=True)
        finally:
            process.terminate()


@contextmanager
def monitored(target: Target, interval: float) -> Iterator[Monitor]:
    spec = Monitoring.model_validate({"telemetry": {"interval": interval, "idle": 0}})
    with monitor(spec, target, Progress()) as hardware:
        yield hardware


def new_run(data: Path) -> RunWriter:
    return RunWriter(data, {"study": "bench"}, "simulated", new_id())


def load(run: RunWriter, target: Target, stop: threading.Event, **keys: object) -> None:
    workload = Workload.model_validate({"warmup": 0, **keys})
    measure(run, target, workload, workload.levels()[0], stop, Progress())


def sampling(data: Path, interval: float) -> Row:
    with (
        mock_process("--ttft", "0", "--token-gap", "0") as server,
        mock_process("--gpu") as card,
        monitored(card, interval) as hardware,
        new_run(data) as run,
        hardware.watch(run, stop := threading.Event()),
    ):
        assert hardware.sampler.process
        sampler = psutil.Process(hardware.sampler.process.pid)
        sampler.cpu_percent()
        load(run, server, stop, concurrency=256, duration=LOAD_S, output_tokens=16)
        cost, memory = sampler.cpu_percent(), sampler.memory_info().rss >> 20
    with (run.folder / TELEMETRY).open(encoding="utf-8") as file:
        gaps = [(b - a) / 1000 for a, b in pairwise(int(row["time"]) for row in csv.DictReader(file))]
    return {
        "samples [count]": len(gaps) + 1,
        "longest_gap [ms]": round(max(gaps), 1),
        "longest_gap_in_intervals [x]": round(max(gaps) / 1000 / interval, 2),
        "client_cpu [%]": client.cpu_percent if (client := run.manifest.observed.client) else "",
        "sampler_cpu [%]": round(cost, 1),
        "sampler_memory [MiB]": memory,
    }


def trip(data: Path, interval: float, delay: float) -> tuple[float, float]:
    mock, times = Mock(), []
    card = Machine(mock, Design(spike_every=0), 1).cards[0]

    def overheat() -> None:
        while mock.active < 8:
            time.sleep(0.001)
        time.sleep(delay)
        card.spike(60, 600)
        times.append(run.now())
        while mock.active:
            time.sleep(0.001)
        times.append(run.now())

    with mock.running():
        target, heater = Target(mock.url, "mock", simulated=True), threading.Thread(target=overheat)
        with monitored(target, interval) as hardware, new_run(data) as run:
            heater.start()
            with hardware.watch(run, stop := threading.Event()):
                load(run, target, stop, concurrency=8, output_tokens=10_000)
            heater.join()
    assert run.manifest.observed.gate
    seen = run.manifest.observed.gate.time
    return (seen - times[0]) / 1000, (times[1] - seen) / 1000


def gate(data: Path, interval: float) -> Row:
    chance = random.Random(0)
    trips = [trip(data, interval, chance.uniform(0, interval)) for _ in range(TRIPS)]
    detection, cancellation = (round(max(times)) for times in zip(*trips, strict=True))
    return {"detection [ms]": detection, "cancellation [ms]": cancellation}


def start(data: Path, *flags: str) -> Row:
    times = []
    with mock_process(*flags) as target:
        for _ in range(5):
            with new_run(data) as run:
                began = time.perf_counter()
                with monitored(target, 0.5) as hardware, hardware.watch(run, threading.Event()):
                    pass
                times.append(time.perf_counter() - began)
    return {"added_time [ms]": round(1000 * statistics.median(times), 1)}


def timeline(project: Path) -> Row:
    noise = random.Random(0)
    flagged = set(noise.sample(range(5000, SAMPLES), FLAGS))
    lines = ["time,gpu,gpu_temp,gpu_power,gpu_clock,clock_reasons"]
    for number in range(SAMPLES):
        usual = round(80 - 45 * math.exp(-number / 400) - 2 * noise.random())
        temperature, reasons = (83, 0x40) if number in flagged else (usual, 0x4)
        readings = f"{temperature},{noise.uniform(150, 180):.2f},{noise.randrange(2500, 2800)},{reasons}"
        lines.append(f"{number * 500_000},0,{readings}")
    with new_run(project / "data") as run:
        run.write(TELEMETRY, "\n".join([*lines, ""]))
        edges = pairwise(range(0, SAMPLES * 500_000, 5_000_000))
        run.append(
            REQUESTS, ({"id": a, "sent": a, "first": a, "last": b, "output_tokens": 300} for a, b in edges)
        )
    ensure_site(project)
    (project / "docs/index.md").write_text('{{ timeline(run("bench")) }}\n', encoding="utf-8")
    subprocess.run([*COMMAND, "build"], cwd=project, check=True, capture_output=True)
    page = (project / "site/index.html").read_text(encoding="utf-8")
    figure = re.findall(r'<figure class="bt-block bt-figure".*?</figure>', page, re.S)[0]
    drawn = figure.partition("</svg>")[0].count('fill="var(--bt-series-2)"')
    size = round(len(figure.encode()) / 1000, 1)
    return {
        "samples [count]": SAMPLES,
        "flags [count]": FLAGS,
        "flags_drawn [count]": drawn,
        "size [kB]": size,
    }


def main() -> None:
    rows: list[Row] = []
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "runs")
        for name, take in (("sampling", sampling), ("gate", gate)):
            rows += [{"case": name, "interval_ms": round(1000 * s), **take(data, s)} for s in INTERVALS_S]
        rows.append({"case": "start with nothing to sample", **start(data)})
        rows.append({"case": "start with a GPU", **start(data, "--gpu")})
        rows.append({"case": "timeline", **timeline(Path(folder))})
    save("telemetry", rows)


if __name__ == "__main__":
    main()
