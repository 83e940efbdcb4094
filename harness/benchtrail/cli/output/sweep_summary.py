"""What a sweep comes to, in a line or two below the table of its runs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress

import click

from benchtrail.cli.output.terminal import printable
from benchtrail.errors import CheckFailed
from benchtrail.runs import Run, Selection
from benchtrail.runs import labels as label_rules
from benchtrail.runs.queries import sweeps


def print_sweep(runs: Selection) -> None:
    """Prints nothing for runs that have neither SLOs nor a knee."""
    found = sweeps.split(runs)
    apart = label_rules.varying_names([sweep[0].labels for sweep in found])
    for sweep in found:
        if label := sweeps.load_label(sweep):
            own = {name: sweep[0].labels[name] for name in apart if name != label and name in sweep[0].labels}
            for line in _lines(sweep.sort_by(label), label):
                click.echo(printable(f"{label_rules.describe(own)}: {line}" if own else line))


def _lines(sweep: Selection, label: str) -> Iterator[str]:
    with suppress(CheckFailed):
        verdicts = [f"{run.labels[label]} {_verdict(run)}" for run in sweep]
        yield f"SLOs by {label}: {', '.join(verdicts)}."
        if len(sweep) > 1 and not (highest := sweeps.highest_passing(sweep)).missing:
            yield f"The highest {label} that meets them is {highest.text}."
    with suppress(CheckFailed):
        knee = sweeps.knee(Selection(run for run in sweep if run.status == "ok"))
        yield f"The knee is at {label} {knee.text}: more load adds little throughput."


def _verdict(run: Run) -> str:
    verdict = sweeps.meets(run)
    return (
        "fail"
        if run.status != "ok"
        else "unknown"
        if verdict.missing
        else "pass"
        if verdict.number
        else "fail"
    )
