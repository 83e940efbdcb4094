"""The first request after a launch, which is the only cold one."""

from __future__ import annotations

from benchtrail.analysis.recorded import REQUESTS
from benchtrail.collect.wire.reply import Reply
from benchtrail.runs.writer import RunWriter


def record_cold(run: RunWriter, reply: Reply) -> None:
    """Stores a reply of `client.ask` as the run's `cold` request. It came first, so its times are negative."""
    if reply.error:
        return
    stamps = {"sent": reply.sent, "first": reply.times[0], "last": reply.times[-1], "end": reply.end}
    record = {
        "id": -1,
        "phase": "cold",
        **{name: stamp - run.started_ns // 1000 for name, stamp in stamps.items()},
        "prompt_tokens": reply.prompt_tokens,
        "cached_tokens": reply.cached_tokens,
        "output_tokens": reply.output_tokens,
        **reply.server,
        "finish": reply.finish,
        "error": None,
    }
    run.append(REQUESTS, [record])
