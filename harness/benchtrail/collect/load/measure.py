"""One run: warm-up, then the load, with every request recorded as it ends."""

from __future__ import annotations

import asyncio
import random
import threading
from collections.abc import Iterator

from benchtrail.analysis.recorded import CHUNKS, REQUESTS
from benchtrail.collect.load import client
from benchtrail.collect.load.workload import Level, Workload
from benchtrail.collect.progress import Progress
from benchtrail.collect.target import Target
from benchtrail.runs import redact
from benchtrail.runs.writer import RunWriter

_WORDS = "river stone light garden window market winter paper road music table cloud field house water tree".split()


def measure(
    run: RunWriter,
    target: Target,
    workload: Workload,
    level: Level,
    stop: threading.Event,
    progress: Progress,
) -> None:
    """Records into `run`, with findings, and leaves it unsealed. Setting `stop` cancels the load."""
    asyncio.run(_measure(run, target, workload, level, stop, progress))


async def _measure(
    run: RunWriter,
    target: Target,
    workload: Workload,
    level: Level,
    stop: threading.Event,
    progress: Progress,
) -> None:
    run.manifest.seed = random.SystemRandom().getrandbits(32)
    words = random.Random(run.manifest.seed)
    total, done = workload.warmup + level.settings["requests"], 0
    errors: list[str] = []
    fixed_length = {"ignore_eos": True} if target.engine in ("llamacpp", "vllm", "sglang") else {}

    async def one_stream(phase: str, numbers: Iterator[int]) -> None:
        nonlocal done
        for number in numbers:
            if stop.is_set():
                return
            prompt = " ".join(words.choices(_WORDS, k=level.settings.get("prompt_tokens", 16)))
            fields = {
                "messages": [{"role": "user", "content": prompt}],
                "max_tokens": level.settings["output_tokens"],
            }
            reply = await client.stream(connection, target, fields | fixed_length, run.now)
            record = {
                "id": number,
                "phase": phase,
                "scheduled": None,
                "sent": reply.sent,
                "first": reply.times[0] if reply.times else None,
                "first_answer": reply.first_answer,
                "last": reply.times[-1] if reply.times else None,
                "end": run.now(),
                "prompt_tokens": reply.prompt_tokens,
                "cached_tokens": reply.cached_tokens,
                "output_tokens": reply.output_tokens or len(reply.times),
                "estimated": not reply.output_tokens,
                "finish": reply.finish,
                "error": reply.error and redact.text(reply.error),
            }
            run.append(CHUNKS, [{"id": number, "times": reply.times}])
            run.append(REQUESTS, [record])
            if reply.error and phase == "load":
                errors.append(reply.error)
            done += 1
            progress.update(done, f"{len(errors)} failed" if errors else "")

    progress.begin(f"concurrency {level.labels['concurrency']}", total)
    async with client.connect(target) as connection:
        for phase, numbers in (("warmup", range(workload.warmup)), ("load", range(workload.warmup, total))):
            shared = iter(numbers)
            await asyncio.gather(*(one_stream(phase, shared) for _ in range(level.settings["concurrency"])))
    if errors:
        run.fail("errors", f"{len(errors)} requests failed. The first: {errors[0]}")
