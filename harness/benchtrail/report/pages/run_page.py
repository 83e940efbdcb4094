"""A page for every run and every table."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.tables.tables import Table
from benchtrail.analysis.records import paths
from benchtrail.analysis.values import pooling
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import Column, grid
from benchtrail.report.authoring.templating import render
from benchtrail.report.pages.histogram import histogram
from benchtrail.runs import Run, findings
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.study import Study
from benchtrail.runs.labels import Text
from benchtrail.runs.run import value_names

_STATISTICS = ("n", "min", "p50", "mean", "p90", "p99", "max")
_MOST_ROWS = 5000
_SECTIONS = ("imported", "settings", "observed", "engine", "weights", "host", "tool")


def run_html(context: Context, study: Study, stored: StoredRun) -> Markup:
    run = Run([stored], allow_failed=True, pinned=True)
    wanted = (name for name in value_names(run) if metrics.split(name)[1] in ("", *_STATISTICS))
    present = [name for name in wanted if run.value(name).count != 0]
    sampled = list(dict.fromkeys(metric for metric, statistic in map(metrics.split, present) if statistic))
    singles = [run.value(name) for name in present if "." not in name and not run.value(name).missing]

    def row(metric: str) -> list[Any]:
        values = [run.value(f"{metric}.{statistic}") for statistic in _STATISTICS]
        unit = next((value.unit for value in values[1:] if not value.missing), values[1].unit)
        cells = [value if value.missing else value.bare for value in values]
        return [
            Text(metrics.title(metric)),
            Text(unit),
            histogram(pooling.pooled_samples([stored], metric)),
            *cells,
        ]

    headings = [Column(Text(name), mixed=True) for name in ("Metric", "Unit", "Shape", *_STATISTICS)]
    manifest = stored.manifest
    return render(
        "run.html",
        title=stored.title,
        run=stored,
        manifest=manifest,
        study=study,
        meaning=origins.MEANING,
        explanation=findings.explanation,
        advice=findings.advice,
        singles=[(metrics.title(value.formula["name"]), context.link(value)) for value in singles],
        distributions=grid(context, headings, [row(metric) for metric in sampled]) if sampled else "",
        sections={name: facts for name in _SECTIONS if (facts := _facts(stored.facts.get(name) or {}))},
        command=shlex.join(manifest.command),
        href=context.href,
    )


def table_html(context: Context, study: Study, table: Table) -> Markup:
    return render(
        "source_table.html", study=study, table=table, rows=table.rows[:_MOST_ROWS], href=context.href
    )


def _facts(section: Mapping[str, Any]) -> dict[str, str]:
    shown = {}
    for path, fact in paths.facts_in(section):
        if path != "fingerprints" and fact not in (None, []):
            shown[path] = fact if isinstance(fact, str) else json.dumps(fact, ensure_ascii=False)
    return shown
