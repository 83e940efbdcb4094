"""The first request after a launch, which is the only cold one."""

from __future__ import annotations

from benchtrail.analysis.recorded import REQUESTS
from benchtrail.collect.load.client import Reply
from benchtrail.runs.writer import RunWriter


def record_cold(run: RunWriter, reply: Reply) -> None:
    """Stores a reply of `client.ask` as the run's `cold` request. It came first, so its times are negative."""
    zero = run.started_ns // 1000
    if reply.times and not reply.error:
        times = {"sent": reply.sent - zero, "first": reply.times[0] - zero, "last": reply.times[-1] - zero}
        run.append(REQUESTS, [{"id": -1, "phase": "cold", **times, "error": None}])
