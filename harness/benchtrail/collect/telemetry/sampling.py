"""The sampling process. A thread would lose samples whenever the load client is busy.

It reads a plan from stdin, and writes a line of JSON for each source that it opened and each sample that it
took. A further line on stdin asks for a sample now, and the end of stdin ends it, so it cannot be orphaned.
"""

from __future__ import annotations

import json
import os
import pkgutil
import queue
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

from benchtrail.collect.telemetry.sensors.sensor import Absent, Sensor

_Send = Callable[[dict[str, Any]], None]


def _sample(name: str, entry: dict[str, Any], wake: threading.Event, send: _Send) -> None:
    try:
        source: Sensor = pkgutil.resolve_name(entry["source"])(**entry["arguments"])
    except Absent as reason:
        send({"name": name, "absent": str(reason)})
        return
    send({"name": name, "facts": source.facts})
    interval, due = entry["interval"], time.monotonic()
    while True:
        wake.clear()
        before = time.monotonic_ns()
        rows = source.read()
        send({"name": name, "asked": before, "time": (before + time.monotonic_ns()) // 2, "rows": rows})
        # Samples keep to a grid, so that the time spent reading does not add up.
        now = time.monotonic()
        if now >= due:
            due += interval * (1 + (now - due) // interval)
        wake.wait(due - now)


def _write(messages: queue.SimpleQueue[dict[str, Any]]) -> None:
    """From a thread of its own, so that a slow reader never delays a sample."""
    while True:
        print(json.dumps(messages.get()), flush=True)


def main() -> None:
    def fail(crash: threading.ExceptHookArgs) -> None:
        print(f"The sampler failed: {crash.exc_value!r}", file=sys.stderr)
        os._exit(1)

    threading.excepthook = fail
    plan = json.loads(sys.stdin.readline() or "{}")
    messages: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    wakes = {name: threading.Event() for name in plan}
    threading.Thread(target=_write, args=[messages], daemon=True).start()
    for name, entry in plan.items():
        threading.Thread(target=_sample, args=[name, entry, wakes[name], messages.put], daemon=True).start()
    for line in sys.stdin:
        wakes[line.strip()].set()
    # A call into a wedged driver never returns, and must not keep this process alive.
    os._exit(0)


if __name__ == "__main__":
    main()
