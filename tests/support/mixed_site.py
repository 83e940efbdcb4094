"""A site with every kind of source, of row that does not count, and of claim."""

from benchtrail.analysis.records.manifest import OwnMetric
from benchtrail.runs.writer import RunWriter, new_id
from support.hardware import record

PAGE = """
    # Mixed

    {% set a, b = run("s", profile="a"), run("s", profile="b") %}
    {% set bad = run("s", profile="bad", allow_failed=true) %}
    {% set paper = runs("paper") %}
    {% set old, new, many = paper.one(card="old"), paper.one(card="new"), paper.one(card="many") %}
    <p id="median">{{ a.ttft.p50 }}</p>
    <p id="seconds">{{ a.ttft.max.to("s") }}</p>
    <p id="gap">{{ a.chunk_gap.max }}</p>
    <p id="errors">{{ a.errors }}</p>
    <p id="throughput">{{ a.output_throughput }}</p>
    <p id="script">{{ run("script").speed.min }}</p>
    <p id="heat">{{ run("heat").gpu_temp.max }}</p>
    <p id="imported">{{ run("imported").wall_time.max }}</p>
    <p id="cell">{{ old.ttft }}</p>
    <p id="range">{{ new.speed }}</p>
    <p id="rows">{{ many.speed.max }}</p>
    <p id="limit">{{ claim("starts sooner", a.ttft.p50, below=b.ttft.p50) }}</p>
    <p id="choice">{{ claim("beats both", many.speed.max / ([old.speed, many.speed.min] | max), above=1) }}</p>
    <p id="worst">{{ claim("both fall", [a.ttft.max / b.ttft.max, a.ttft.min / b.ttft.min] | max, below=1) }}</p>
    <p id="slo">{{ claim("is in time", meets_slo(b, "ttft.max < 1 s"), above=0) }}</p>
    <p id="failed">It took {{ bad.ttft.min }} to {{ bad.ttft.max }}, not {{ b.ttft.max }}, and {{ bad.e2e.max }}.</p>

    {{ table([b, bad], ["profile", "ttft.mean", "ttft.max", "ttft.p99"], title="Runs") }}

    {{ table(paper.where(card=["old", "new"]), ["card", "ttft"], title="Cards") }}
"""


def add_requests(project, repeat, ttfts):
    """A slow warm-up, these requests, and one that fails. The fourth of repeat 2 pauses before its last chunk."""
    labels = {"study": "s", "profile": "a", "workload": "w", "concurrency": 1, "repeat": repeat}
    with RunWriter(project.data, labels, "simulated", "attempt") as run:
        for number, ttft in enumerate([900, *ttfts, 5]):
            sent = number * 2_000_000
            pause = 75_000 if (repeat, number) == (2, 4) else 10_000
            times = [sent + ttft * 1000 + delay for delay in (0, 10_000, 10_000 + pause)]
            request = {"id": number, "phase": "load" if number else "warmup", "sent": sent}
            request |= {"first": times[0], "last": times[-1], "end": times[-1], "output_tokens": 3}
            run.append("requests.jsonl", [request | {"error": "HTTP 500" if ttft == 5 else None}])
            run.append("chunks.jsonl.gz", [{"id": number, "times": times}])


def build(project):
    """Profile `a` has the TTFTs 101 to 300 ms: the odd ones in repeat 1, and the even ones in repeat 2."""
    add_requests(project, 1, range(101, 301, 2))
    add_requests(project, 2, range(102, 301, 2))
    project.steady = project.add_run(range(400, 440), profile="b")
    project.failed = project.add_run([10, 20, 30], profile="bad", status="failed")

    metrics = {"speed": OwnMetric(unit="MB/s")}
    with RunWriter(project.data, {"study": "script"}, "measured", new_id(), metrics=metrics) as run:
        speeds = [1, 50, 40, 60]
        samples = [{"id": number, "values": {"speed": speed}} for number, speed in enumerate(speeds)]
        run.append("samples.jsonl", [samples[0] | {"phase": "warmup"}, *samples[1:]])
    readings = [{"time": time, "gpu_temp": 99 if time < 2 else 60 + time} for time in range(20)]
    record(project.data, readings, [(2, 15, 100)], study="heat")
    with RunWriter(project.data, {"study": "imported"}, "imported", new_id()) as run:
        run.write("values.csv", "wall_time [s]\n0.2\n0.5\n0.3\n")
    rows = ["card,ttft [s],speed [tok/s]", "old,1.25,12.5", "new,,23..26", "many,,30", "many,,", "many,,50"]
    project.write("data/paper/tables/cards.csv", "\n".join([*rows, "many,,40\n"]))
    project.build(PAGE)
    return project
