"""A page for every run and every table."""

from __future__ import annotations

import json
import shlex
from functools import partial

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import scales
from benchtrail.analysis.readers.recorded import SAMPLES
from benchtrail.analysis.readers.tables.tables import Table
from benchtrail.analysis.records import paths
from benchtrail.analysis.records.manifest import Finding
from benchtrail.analysis.values import pooling
from benchtrail.analysis.values.value import Value, in_unit
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Cell, Column, grid, present_values
from benchtrail.report.authoring.templating import render
from benchtrail.report.pages import run_comparison, terms
from benchtrail.report.pages.histogram import histogram
from benchtrail.report.pages.noise_facts import noise_facts
from benchtrail.report.pages.workers_table import workers_table
from benchtrail.runs import Run, findings
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.study import Study
from benchtrail.runs.labels import Text
from benchtrail.runs.queries import programs
from benchtrail.runs.queries.comparison import trouble_of_repeat
from benchtrail.runs.run import value_names

_STATISTICS = ("n", "min", "p50", "mean", "p90", "p99", "max")
_MOST_ROWS = 5000
_SECTIONS = ("imported", "settings", "metrics", "observed", "engine", "weights", "host", "tool")


def run_html(context: Context, study: Study, stored: StoredRun) -> Markup:
    run = Run([stored], allow_failed=True, pinned=True)
    single_names, sampled = _metrics_of(run)
    singles = {name: context.link(_readable(run, run.value(name))) for name in single_names}
    manifest = stored.manifest
    html = render(
        "run.html",
        title=stored.title,
        run=stored,
        manifest=manifest,
        study=study,
        came_from=origins.of_run(stored),
        explanation=partial(_explanation, run),
        advice=findings.advice,
        singles=singles,
        title_of=metrics.title,
        distributions=_distributions(context, run, sampled),
        workers=workers_table(manifest.observed.workers),
        sections=_sections(stored),
        command=shlex.join(manifest.command),
        trouble=trouble_of_repeat(stored),
        work=run_comparison.work(manifest),
        href=context.href,
    )
    return Markup(terms.explained(html))


def table_html(context: Context, study: Study, table: Table) -> Markup:
    html = render(
        "source_table.html",
        name=paths.source(table.path).name,
        study=study,
        table=table,
        rows=table.rows[:_MOST_ROWS],
        href=context.href,
    )
    return Markup(terms.explained(html))


def _explanation(run: Run, finding: Finding) -> str:
    """That of `errors` is about a server's requests."""
    is_off_topic = finding.code == findings.ERRORS.code and programs.is_a_program(run)
    return "" if is_off_topic else findings.explanation(finding)


def _readable(run: Run, value: Value) -> Value:
    return value if programs.keeps_its_units(run) else value.to(scales.AUTO)


def _metrics_of(run: Run) -> tuple[list[str], list[str]]:
    """Those that are one number, and those that have statistics."""
    singles = []
    sampled = []
    for name in value_names(run):
        metric, statistic = metrics.split(name)
        if statistic not in ("", *_STATISTICS):
            continue
        value = run.value(name)
        if value.count == 0:
            continue
        if statistic:
            sampled.append(metric)
        elif not value.missing:
            singles.append(name)
    return singles, list(dict.fromkeys(sampled))


def _distributions(context: Context, run: Run, sampled: list[str]) -> Markup:
    if not sampled:
        return Markup()
    columns = [Column(Text(name), mixed=True) for name in ("Metric", "Unit", "Shape", *_STATISTICS)]
    return grid(context, columns, [_distribution_row(run, metric) for metric in sampled])


def _distribution_row(run: Run, metric: str) -> list[Cell]:
    values = [run.value(metrics.join(metric, statistic)) for statistic in _STATISTICS]
    count, *figures = values
    # The middle one decides, since the least of many samples may be next to nothing.
    present = present_values(figures) or figures
    unit = _readable(run, present[len(present) // 2]).unit
    shape = histogram(pooling.pooled_samples(run.sources, metric))
    row: list[Cell] = [Text(metrics.title(metric)), Text(unit), shape]
    row.append(count if count.missing else count.bare)
    for value in figures:
        row.append(value if value.missing else in_unit(value, unit).bare)
    return row


def _sections(stored: StoredRun) -> dict[str, dict[str, str]]:
    """The manifest's facts as text, by section and path."""
    sections: dict[str, dict[str, str]] = {}
    noise = stored.manifest.observed.noise
    own_sections = ("workers", "noise.") if noise else ("workers",)
    for name in _SECTIONS:
        for path, fact in paths.facts_in(stored.facts.get(name) or {}):
            has_own_section = name == "observed" and path.startswith(own_sections)
            if path != "fingerprints" and fact not in (None, []) and not has_own_section:
                text = fact if isinstance(fact, str) else json.dumps(fact, ensure_ascii=False)
                sections.setdefault(name, {})[path] = text
    if noise:
        sections["machine noise"] = noise_facts(noise, "the program" if stored.has(SAMPLES) else "the engine")
    return sections
