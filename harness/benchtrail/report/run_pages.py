"""A page for every run and every table."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from markupsafe import Markup

from benchtrail.analysis import metrics, pooling
from benchtrail.analysis.tables import Table
from benchtrail.report import origins
from benchtrail.report.grid import Column, grid
from benchtrail.report.histogram import histogram
from benchtrail.report.page import Page
from benchtrail.report.templating import render
from benchtrail.runs import Run, summary
from benchtrail.runs import labels as label_rules
from benchtrail.runs.labels import Text
from benchtrail.runs.stored import StoredRun
from benchtrail.runs.study import Study

_STATISTICS = ("n", "min", "p50", "mean", "p90", "p99", "max")
_MOST_ROWS = 5000
_SECTIONS = ("imported", "settings", "observed", "engine", "weights", "host", "tool")


def run_title(stored: StoredRun) -> str:
    parts = (
        label if name in label_rules.LEADING else f"{name} {label}"
        for name, label in stored.labels.items()
        if name != "study" and (name, label) != ("repeat", "1")
    )
    return " · ".join(parts) or stored.id


def run_html(page: Page, study: Study, stored: StoredRun) -> Markup:
    run = Run([stored], allow_failed=True, pinned=True)
    wanted = (name for name in summary.value_names(run) if metrics.split(name)[1] in ("", *_STATISTICS))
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
        title=run_title(stored),
        run=stored,
        manifest=manifest,
        study=study,
        meaning=origins.MEANING,
        singles=[(metrics.title(value.formula["name"]), page.link(value)) for value in singles],
        distributions=grid(page, headings, [row(metric) for metric in sampled]) if sampled else "",
        sections={
            name: facts for name in _SECTIONS if (facts := dict(_flatten(stored.facts.get(name) or {})))
        },
        command=shlex.join(manifest.command),
        href=page.href,
    )


def table_html(page: Page, study: Study, table: Table) -> Markup:
    return render("source_table.html", study=study, table=table, rows=table.rows[:_MOST_ROWS], href=page.href)


def _flatten(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, item in tree.items():
        if key == "fingerprints":
            continue
        if isinstance(item, list) and item and all(isinstance(part, dict) for part in item):
            item = dict(enumerate(item))
        if isinstance(item, dict):
            yield from _flatten(item, f"{prefix}{key}.")
        elif item is not None and item != []:
            yield f"{prefix}{key}", item if isinstance(item, str) else json.dumps(item, ensure_ascii=False)
