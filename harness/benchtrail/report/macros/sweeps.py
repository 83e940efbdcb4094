"""Macros on load: the knee of a sweep, its SLOs, and throughput through a run."""

from __future__ import annotations

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.values.claims import ClaimTest
from benchtrail.analysis.values.value import Value, given
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column
from benchtrail.report.figures.charts import throughput_chart
from benchtrail.report.figures.figure import publish
from benchtrail.report.macros.registry import macro
from benchtrail.report.macros.tables import captioned
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text, is_number
from benchtrail.runs.queries import sweeps

_SIGNS = {"<=": "≤", ">=": "≥"}


@macro
def knee(
    context: Context,
    runs: object,
    x: str | None = None,
    y: str = "output_throughput",
    *,
    share: float = sweeps.KNEE_SHARE,
) -> Value:
    """The lowest load level that reaches `share` of the sweep's highest `y`."""
    return sweeps.knee(Selection.coerce(runs), x, y, share)


@macro
def meets_slo(context: Context, run: Run, slo: object = None) -> Value:
    """1 if the run meets the SLOs and 0 if not, for a claim. By default they are those it was measured under."""
    return sweeps.meets(Selection.coerce(run).one(), slo)


@macro
def highest_level(context: Context, runs: object, slo: object = None, x: str | None = None) -> Value:
    """The highest load level that meets the SLOs, as all below it do."""
    return sweeps.highest_passing(Selection.coerce(runs), slo, x)


@macro
def slo_table(context: Context, runs: object, slo: object = None, *, title: str | None = None) -> Markup:
    """Each run's figures against the SLOs, with a pass or fail and, for its own SLOs, its goodput."""
    selection = Selection.coerce(runs)
    each = {run: sweeps.objectives(run, slo) for run in selection}
    objectives = list(dict.fromkeys(objective for found in each.values() for objective in found))
    labels = selection.varying or list(filter(None, [sweeps.load_label(selection)]))
    goodput = slo is None and any(not run.value("goodput").missing for run in selection)

    def row(run: Run) -> list[Cell]:
        named = [run[n] if is_number(run.labels.get(n, "")) else run.labels.get(n) for n in labels]
        figures = [run.value(objective.name) if objective in each[run] else None for objective in objectives]
        return [*named, *figures, *([run.value("goodput")] if goodput else []), _verdict(context, run, slo)]

    limits = (
        Markup("{} {} {}").format(
            metrics.title(o.name),
            _SIGNS.get(o.comparison, o.comparison),
            context.link(given(o.limit, o.unit, "an SLO")),
        )
        for o in objectives
    )
    headings = [
        *map(metrics.words, labels),
        *(metrics.title(o.name) for o in objectives),
        *["Goodput"] * goodput,
    ]
    columns = [Column(Text(heading)) for heading in [*headings, "SLOs"]]
    note = Markup("The SLOs: {}.").format(Markup("; ").join(limits))
    return captioned(context, columns, [row(run) for run in selection], title, notes=[note])


def _verdict(context: Context, run: Run, slo: object) -> Cell:
    if (verdict := sweeps.meets(run, slo)).missing:
        return verdict
    tone, words = ("bt-better", "✓ pass") if verdict.number else ("bt-worse", "✗ fail")
    return Markup('<span class="{}">{}</span>').format(
        tone, context.link(verdict, words, ClaimTest(above=0) if verdict.number else ClaimTest(below=1))
    )


@macro
def throughput_over_time(context: Context, runs: object, *, title: str | None = None) -> Markup:
    """Output throughput in each second of each run, with its mean and its peak."""
    return publish(context, throughput_chart.make_figure(context, Selection.coerce(runs)), title)
