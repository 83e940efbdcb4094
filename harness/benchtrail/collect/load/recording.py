"""From a reply to its line of `requests.jsonl`."""

from __future__ import annotations

from benchtrail.analysis.records import request as phases
from benchtrail.analysis.records.request import Request
from benchtrail.collect.apis.reply import Reply
from benchtrail.runs.writer import RunWriter


def request_of(reply: Reply, zero: int) -> Request:
    """All that the reply itself tells. `zero` is the start of the run, on the reply's clock."""
    request = Request(
        sent=reply.sent - zero,
        end=reply.end - zero,
        prompt_tokens=reply.prompt_tokens,
        cached_tokens=reply.cached_tokens,
        output_tokens=reply.output_tokens,
        server_load_time=reply.server_load_time,
        server_prefill_time=reply.server_prefill_time,
        server_decode_time=reply.server_decode_time,
        drafted=reply.drafted,
        accepted=reply.accepted,
        finish=reply.finish,
        error=reply.error,
    )
    if reply.times:
        request.last = reply.times[-1] - zero
    if reply.times and reply.streamed:
        request.first = reply.times[0] - zero
        if reply.first_answer:
            request.first_answer = reply.first_answer - zero
    if reply.output_tokens is None and reply.streamed:
        request.output_tokens = len(reply.times)
        request.estimated = True
    return request


def record_cold(run: RunWriter, reply: Reply) -> None:
    """Stores the first request after a launch. It came before the run, so its times are negative."""
    if not reply.error:
        request = request_of(reply, run.started_ns // 1000)
        request.id = -1
        request.phase = phases.COLD
        run.add_requests([request])
