"""Whether the client itself held a run back."""

from __future__ import annotations

from collections.abc import Sequence

from benchtrail.analysis.records.observed import ClientLoad
from benchtrail.analysis.records.settings import LoadSettings
from benchtrail.collect.load.shard import Outcome
from benchtrail.collect.load.worker import SENT_LATE
from benchtrail.collect.wire.call import Health
from benchtrail.runs import findings
from benchtrail.runs.writer import RunWriter

_SHARE = 0.05
_BUSY_PERCENT = 90
_FROZEN_MS = 250


def report_health(run: RunWriter, settings: LoadSettings, outcomes: Sequence[Outcome], waited: int) -> int:
    """Records it in `observed.client`, and gives the most requests in flight.

    `waited` is the time that all requests spent with the server, in microseconds.
    """
    health = Health()
    for outcome in outcomes:
        health.lag.update(outcome.health.lag)
        health.counts.update(outcome.health.counts)
    counts, in_flight = health.counts, sum(outcome.peak_in_flight for outcome in outcomes)
    if not (sent := counts["sent"]):
        return 0
    busiest = max(outcomes, key=lambda outcome: outcome.cpu_seconds)
    cpu, longest = round(100 * busiest.cpu_seconds / max(busiest.seconds, 1e-6), 1), health.lag_at(1)
    run.manifest.observed.client = ClientLoad(
        workers=len(outcomes),
        kernel_stamps=all(outcome.kernel_stamps for outcome in outcomes),
        peak_in_flight=in_flight,
        cpu_percent=cpu,
        cpu_seconds=round(sum(outcome.cpu_seconds for outcome in outcomes), 4),
        loop_lag_p50_ms=health.lag_at(0.5),
        loop_lag_p99_ms=health.lag_at(0.99),
        loop_lag_max_ms=longest,
        send_delay_mean_ms=round(counts["send_delay"] / sent / 1000, 3),
        chunks=counts["chunks"],
        merged_chunks=counts["merged_chunks"],
        late_chunks=counts["late_chunks"],
        late_first_tokens=counts["late_first_tokens"],
        sent_late=counts["sent_late"],
    )

    # The least counts keep one hiccup in a short run from being called a bottleneck.
    late, first, chunks = counts["late_chunks"], counts["late_first_tokens"], counts["chunks"]
    delayed = settings.open_loop or counts["send_delay"] > _SHARE * waited
    signs = {
        f"it used {cpu:.0f} % of a core": cpu > _BUSY_PERCENT and busiest.seconds > 1,
        f"it read {late} of {chunks} chunks too late to time them": late > max(_SHARE * chunks, 200),
        f"it read {first} of {sent} first tokens too late to time them": first > max(_SHARE * sent, 10),
        f"it sent {counts['sent_late']} of {sent} requests over {SENT_LATE // 1000} ms late": (
            delayed and counts["sent_late"] > max(_SHARE * sent, 10)
        ),
        f"it once stood still for {longest:.0f} ms": longest > _FROZEN_MS and (late or counts["sent_late"]),
    }
    if seen := [sign for sign, present in signs.items() if present]:
        run.add_finding(
            findings.CLIENT_BOUND,
            f"The client did not keep up: {'; '.join(seen)}. The figures are partly its own. "
            f"{findings.CLIENT_BOUND.remedy}",
        )
    if held := counts["held_by_cap"]:
        run.add_finding(
            findings.RATE_CAPPED,
            f"{held} of {sent} requests waited in the client for the cap on concurrency. TTFT leaves that "
            "wait out; ttft_from_schedule and e2e_from_schedule are what users would have seen.",
        )
    asked = 0 if settings.open_loop else settings.concurrency or 0
    if in_flight < asked and not any(outcome.cut_short for outcome in outcomes):
        run.add_finding(
            findings.CONCURRENCY_NOT_REACHED,
            f"At most {in_flight} requests were in flight, not {asked}. {findings.CONCURRENCY_NOT_REACHED.remedy}",
        )
    return in_flight
