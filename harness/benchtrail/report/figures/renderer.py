"""Draws charts in other processes while the build goes on. vl-convert holds the interpreter's lock."""

from __future__ import annotations

import atexit
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

Answer = dict[str, str]
"""Holds `svg`, `png` in Base64, or `error`."""

# A process takes as long to start as it takes to draw this many charts.
_BACKLOG_FOR_ANOTHER_PROCESS = 24
_SPARE_CORES = max((os.cpu_count() or 1) - 1, 1)
_MOST_PROCESSES = min(_SPARE_CORES, 4)

# The converter opens an installed font's file for every letter, which doubles its time. Its own font is in memory.
_BUILT_IN_FONT_ONLY = {"FONTCONFIG_FILE": str(Path(__file__).with_name("no_fonts.conf"))}
# In JSON: a font of the author's choice, or anything but Latin, Greek and Cyrillic letters and the usual signs.
_NEEDS_INSTALLED_FONTS = re.compile(
    r'[fF]ont(?:": "|-family=\\")(?!Liberation Sans)|\\u(?!00|01|03[9a-c]|04[0-5]|201[3489cd]|2026|2212|226[45])'
)


class _Process:
    def __init__(self, job: str, environment: Mapping[str, str]) -> None:
        self.child = subprocess.Popen(
            [sys.executable, "-P", str(Path(__file__).with_name("render_process.py")), job],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            # A time axis must not depend on where the site is built.
            env={**os.environ, **environment, "TZ": "UTC"},
        )
        self._asked = 0
        self._answered = 0
        # A thread each way keeps both pipes moving, and the answers in the order of the questions.
        self._writer = ThreadPoolExecutor(1)
        self._reader = ThreadPoolExecutor(1)
        atexit.register(self._end)

    @property
    def backlog(self) -> int:
        return self._asked - self._answered

    def submit(self, line: str) -> Future[Answer]:
        self._asked += 1
        self._writer.submit(self._write, line)
        return self._reader.submit(self._read)

    def _write(self, line: str) -> None:
        assert self.child.stdin
        self.child.stdin.write(f"{line}\n".encode())
        self.child.stdin.flush()

    def _read(self) -> Answer:
        line = self._next_answer_line()
        self._answered += 1
        if not line.endswith(b"\n"):
            return {"error": f"the process that draws figures ended with the status {self.child.wait()}."}
        answer: Answer = json.loads(line[1:])
        return answer

    def _next_answer_line(self) -> bytes:
        assert self.child.stdout
        for line in self.child.stdout:
            # Vega may log to the same stream, so an answer begins with a record separator.
            if line.startswith(b"\x1e"):
                return line
        return b""

    def _end(self) -> None:
        self.child.kill()
        with suppress(OSError, ValueError):
            self.child.communicate()


class _Pool:
    """The processes for one job."""

    def __init__(self, job: str, environment: Mapping[str, str]) -> None:
        self._job = job
        self._environment = environment
        self._processes: list[_Process] = []

    def start(self) -> None:
        self._processes = [process for process in self._processes if process.child.poll() is None]
        if not self._processes:
            self._processes.append(_Process(self._job, self._environment))

    def submit(self, line: str) -> Future[Answer]:
        self.start()
        process = min(self._processes, key=lambda process: process.backlog)
        if process.backlog >= _BACKLOG_FOR_ANOTHER_PROCESS and len(self._processes) < _MOST_PROCESSES:
            process = _Process(self._job, self._environment)
            self._processes.append(process)
        return process.submit(line)


# Apart, so that a picture does not wait behind the charts of all later pages.
_JOBS = ("charts", "pictures")
_QUICK = {job: _Pool(job, _BUILT_IN_FONT_ONLY) for job in _JOBS}
_WITH_INSTALLED_FONTS = {job: _Pool(job, {}) for job in _JOBS}


def start() -> None:
    """Gets the processes ready, where a chart is likely to follow."""
    for pool in _QUICK.values():
        pool.start()


def submit(chart: str) -> Future[Answer]:
    """`chart` is a Vega-Lite specification, as JSON on one line."""
    return _submit("charts", chart)


def submit_picture(svg: str, scale: float) -> Future[Answer]:
    return _submit("pictures", json.dumps([svg, scale]))


def _submit(job: str, line: str) -> Future[Answer]:
    pools = _WITH_INSTALLED_FONTS if _NEEDS_INSTALLED_FONTS.search(line) else _QUICK
    return pools[job].submit(line)
