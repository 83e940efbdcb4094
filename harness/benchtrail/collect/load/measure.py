"""One run: warm-up, then the load, with every request recorded as it ends."""

from __future__ import annotations

import secrets
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict, replace
from functools import lru_cache

from benchtrail.analysis.records.observed import PromptFileUse, Sizing
from benchtrail.analysis.records.request import ChunkTimes
from benchtrail.collect.load.health import report_health
from benchtrail.collect.load.processes import work_apart
from benchtrail.collect.load.shard import Finished, Link, Outcome, Shard
from benchtrail.collect.load.sizing import find_scale
from benchtrail.collect.load.slos import report_slos
from benchtrail.collect.load.tally import Tally
from benchtrail.collect.load.worker import work
from benchtrail.collect.load.workload import Level, Workload
from benchtrail.collect.progress import Progress
from benchtrail.collect.prompts import conversations
from benchtrail.collect.target import Target
from benchtrail.runs import findings, labels, redact
from benchtrail.runs.writer import RunWriter

_STORED_ERROR = 500
_SEEDS_PER_REPEAT = 1000


def measure(
    run: RunWriter,
    target: Target,
    workload: Workload,
    level: Level,
    stop: threading.Event,
    progress: Progress,
) -> None:
    """Records into `run`, with findings, and leaves it unsealed. Setting `stop` cancels the load."""
    settings = level.settings
    total = None if settings.duration else settings.warmup_requests + (settings.requests or 0)
    progress.begin(", ".join(f"{name} {labels.text(label)}" for name, label in level.labels.items()), total)

    shard = _plan(run, target, workload, level, stop)
    recorder = _Recorder(run, Tally(shard), stop)
    count = min(settings.workers, settings.concurrency or settings.workers)
    shards = [replace(shard, index=index, count=count) for index in range(count)]
    outcomes = _apart_from_signals(
        lambda: work_apart(shards, recorder) if count > 1 else [work(shard, recorder)],
        recorder.interrupted,
        _progress_of(recorder.tally, progress, settings.duration),
    )

    tally = recorder.tally
    tally.report(run)
    tally.report_slots(run, report_health(run, settings, outcomes, tally.waited))
    _report_early_end(run, outcomes, count)
    if run.status == "ok":
        report_slos(run, settings)


def _report_early_end(run: RunWriter, outcomes: list[Outcome], workers: int) -> None:
    if failures := [outcome.gave_up for outcome in outcomes if outcome.gave_up]:
        message = f"The load ended early, as one request after another failed: {_stored(failures[0])}"
        run.add_finding(findings.SERVER_DOWN, message)
    if len(outcomes) < workers:
        run.add_finding(findings.WORKER_DIED, "A worker process ended before its share of the load did.")
    if run.status == "ok" and any(outcome.cut_short for outcome in outcomes):
        run.add_finding(findings.CANCELLED, "The load was stopped before its end.")


def _plan(run: RunWriter, target: Target, workload: Workload, level: Level, stop: threading.Event) -> Shard:
    settings, repeat = level.settings, run.manifest.labels.get("repeat")
    # A repeat with the first one's prompts would find them in the cache.
    later = _SEEDS_PER_REPEAT * (repeat - 1) if isinstance(repeat, int) else 0
    run.manifest.seed = secrets.randbits(32) if settings.seed is None else settings.seed + later
    shard = Shard(target, settings, run.manifest.seed, run.started_ns // 1000)
    if workload.prompts:
        file = conversations.load(workload.prompts)
        shard = replace(shard, conversations=file.conversations)
        run.manifest.observed.prompts = PromptFileUse(
            conversations=len(file.conversations), skipped=file.skipped, whole_file=file.whole
        )
    scale = find_scale(shard.builder, shard.limits, bool(settings.shared_prefix_tokens), stop.is_set)
    run.manifest.observed.sizing = Sizing(**asdict(scale))
    run.save()
    return replace(shard, scale=scale)


class _Recorder(Link):
    def __init__(self, run: RunWriter, tally: Tally, stop: threading.Event) -> None:
        super().__init__()
        self._run, self.tally, self._stop = run, tally, stop
        self.interrupted = threading.Event()
        # Redacting is slow, and a failing server says the same thing many times.
        self._stored = lru_cache(maxsize=64)(_stored)

    def stopped(self) -> bool:
        return self._stop.is_set() or self.interrupted.is_set()

    def emit(self, records: list[Finished]) -> None:
        for record in records:
            request = record.request
            request.error = request.error and self._stored(request.error)
            request.finish = request.finish and self._stored(request.finish)
            self.tally.add(record)
        self._run.add_chunk_times(ChunkTimes(record.request.id, record.chunk_times) for record in records)
        self._run.add_requests(record.request for record in records)


def _stored(words: str) -> str:
    # Cutting first could leave half a key, which would no longer be recognised.
    return redact.text(words)[:_STORED_ERROR]


def _apart_from_signals(
    load: Callable[[], list[Outcome]], interrupted: threading.Event, tick: Callable[[], None]
) -> list[Outcome]:
    """Signals land in the main thread, so the load runs in another and is never cut off mid-record."""
    with ThreadPoolExecutor(1, "load") as executor:
        try:
            running = executor.submit(load)
            while not wait([running], timeout=0.25).done:
                tick()
        finally:
            interrupted.set()
    tick()
    return running.result()


def _progress_of(tally: Tally, progress: Progress, duration: float | None) -> Callable[[], None]:
    began = time.monotonic()

    def tick() -> None:
        left = max(began + duration - time.monotonic(), 0) if duration else 0
        details = [f"{tally.failed} failed" if tally.failed else "", f"{left:.0f} s left" if left else ""]
        progress.update(tally.done, ", ".join(filter(None, details)))

    return tick
