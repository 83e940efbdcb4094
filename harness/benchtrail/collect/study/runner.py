"""Measures a workload against a server, one run for each load level."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import Any

from benchtrail.collect.host import describe_host
from benchtrail.collect.load.measure import measure
from benchtrail.collect.load.workload import Workload
from benchtrail.collect.monitoring import Monitoring, monitor
from benchtrail.collect.progress import Progress
from benchtrail.collect.target import Target
from benchtrail.runs.stored import StoredRun
from benchtrail.runs.writer import RunWriter, new_id


def run_workload(
    data: Path,
    study: str,
    target: Target,
    engine: dict[str, Any],
    workload: Workload,
    monitoring: Monitoring,
    progress: Progress,
) -> list[StoredRun]:
    attempt, finished = new_id(), []
    labels = {"study": study, "profile": f"{target.engine}-{target.model}", "workload": workload.default_name}
    with monitor(monitoring, target, progress) as hardware:
        for level in workload.levels():
            with RunWriter(
                data,
                labels | level.labels | {"repeat": 1},
                "simulated" if target.simulated else "measured",
                attempt,
                settings=level.settings,
                host=describe_host(),
                engine=engine,
            ) as run:
                stop = threading.Event()
                with hardware.watch(run, stop):
                    measure(run, target, workload, level, stop, progress)
            finished.append(run.seal())
    return finished
