"""The parts of a draft that only some studies call for. Each is tried first, so that the draft builds."""

from __future__ import annotations

from contextlib import suppress

from benchtrail.errors import CheckFailed
from benchtrail.report.draft.syntax import call, literal
from benchtrail.report.figures.timeline import timeline_figure
from benchtrail.runs import Run, Selection
from benchtrail.runs.queries import comparison, summary, sweeps

_MOST_COMPARED = 60
_MOST_SWEEPS = 4
_MOST_TIMELINES = 3


def verdicts(runs: Selection) -> list[str]:
    """For the profiles of a study. Imports were not planned together, so theirs must have done the same work."""
    if not runs[0].stored or "profile" not in runs.varying or len(runs) > _MOST_COMPARED:
        return []
    with suppress(CheckFailed):
        sides = comparison.sides_of(runs, ["profile"], None)
        others = [name for name in summary.telling_labels(runs) if name not in ("profile", "model")]
        loads = {frozenset(tuple(map(run.labels.get, others)) for run in side) for _, side in sides}
        planned = all(run.origin != "imported" for run in runs)
        found = comparison.compare(sides, apart=["profile"])
        if found.metrics and (planned or len(loads) == 1):
            return [call("verdicts", "found")]
    return []


def knees(runs: Selection) -> list[str]:
    """A sentence for each sweep that levels off before its last level."""
    found, sentences = sweeps.split(runs), []
    for sweep in found if len(found) <= _MOST_SWEEPS else ():
        with suppress(CheckFailed):
            if (label := sweeps.load_label(sweep)) and not sweeps.knee(sweep).missing:
                own = {name: sweep[0].labels.get(name) for name in runs.varying if name != label}
                chosen = f"found.where(**{literal(own)})" if own else "found"
                named = [name for name in summary.telling_labels(runs) if own.get(name)]
                lead = f"With {call('labels', f'{chosen}[0]', literal(named))}, the" if named else "The"
                sentences.append(f"{lead} knee is at {label} {call('knee', chosen)}.")
    return [" ".join([*sentences, "Past a knee, more load mostly adds waiting."])] if sentences else []


def slos(runs: Selection) -> list[str]:
    with suppress(CheckFailed):
        verdicts = [sweeps.meets(run) for run in runs]
        if not all(verdict.missing for verdict in verdicts):
            return [call("slo_table", "found", title="Against the SLOs")]
    return []


def timelines(runs: Selection, selection: str) -> list[str]:
    """Of each GPU log, or else of the hottest run, stopped ones included. `selection` gives them in Jinja."""
    every = Selection(Run(run.sources, allow_failed=True) for run in runs)
    sampled = [run for run in every if run.stored and any(name.startswith("gpu_") for name in run.metrics)]
    if any("requests" in run.metrics for run in sampled):
        chosen = {
            f'{selection}.sort_by("gpu_temp.max", reverse=true)[0]': every.sort_by(
                "gpu_temp.max", reverse=True
            )[0]
        }
    else:
        chosen = {f"{selection}[{index}]": run for index, run in enumerate(every) if run in sampled}
    blocks = []
    for source, run in list(chosen.items())[:_MOST_TIMELINES]:
        with suppress(CheckFailed):
            timeline_figure.make_figure(run.repeats[0])
            names = literal(summary.telling_labels(runs))
            about = f"The GPU through the run with {call('labels', 'shown', names)}:" if len(runs) > 1 else ""
            blocks += [f"{{% set shown = {source} %}}\n{about}".strip(), call("timeline", "shown.repeats[0]")]
    return blocks
