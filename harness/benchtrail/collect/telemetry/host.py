"""The machine that the harness ran on, without anything that identifies it."""

from __future__ import annotations

import os
import platform
from pathlib import Path

import psutil

from benchtrail.analysis.records.system import Host


def describe_host() -> Host:
    return Host(
        system=platform.system(),
        architecture=platform.machine(),
        cpu=_cpu_name(),
        cores=os.cpu_count(),
        memory_mib=psutil.virtual_memory().total >> 20,
        python=platform.python_version(),
    )


def _cpu_name() -> str:
    if (info := Path("/proc/cpuinfo")).exists():
        for line in info.read_text(encoding="utf-8").splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor()
