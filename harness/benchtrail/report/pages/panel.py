"""What the panel shows for each value of one page. The browser fetches it on the first click."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics.telemetry import TELEMETRY_METRICS
from benchtrail.analysis.readers import recorded
from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.records import codec
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values import pooling
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.files import pyodide
from benchtrail.report.files.output import Output
from benchtrail.report.pages import histogram
from benchtrail.report.trail import links
from benchtrail.report.trail.explain import Step
from benchtrail.report.trail.page_trail import PageTrail, ShownValue
from benchtrail.report.trail.trail_file import encode
from benchtrail.runs.disk.stored import StoredRun

RUNTIME = "assets/benchtrail/runtime.json"
_MOST_ROWS = 12
_CODE = ("analysis", "airflow", "errors.py")
"""The layers that a formula can reach."""


def runtime(output: Output) -> str:
    """Publishes Python and the code that Recompute runs, and says where they are."""
    if (folder := pyodide.publish(output)) is None:
        return encode({"pyodide": None, "code": None})
    return encode({"pyodide": f"{folder}/", "code": pyodide.bundle(output, *_CODE)})


def document(context: Context, steps: Mapping[str, Step]) -> str:
    """Paths in it are relative to the site's root."""
    shared = _Shared(context)
    values: dict[str, Json] = {}
    for shown in context.trail.shown.values():
        trail_id = shown.value.id
        if trail_id not in values:
            values[trail_id] = {"uses": [], "step": shared.step(steps[trail_id]), **_facts(shown)}
        if shown.claim or shown.text != values[trail_id]["text"]:
            values[trail_id]["uses"].append(_use(shown))
    return encode(
        {
            "trail": context.trail.explained_in,
            "origins": origins.MEANING,
            "values": values,
            "sources": shared.sources,
            "definitions": shared.definitions,
            "distributions": shared.distributions,
        }
    )


def _facts(shown: ShownValue) -> Json:
    """Its entry in the trail, without what the panel knows otherwise."""
    value = shown.value
    facts = {key: item for key, item in shown.entry.items() if key not in ("id", "page")}
    # As text, since JavaScript would read 2.0 as 2, and the id of the formula would change.
    facts["formula"] = encode(value.formula)
    if value.exact:
        facts["exact"] = True
    if value.interval:
        facts["range"] = [value.interval_text, value.interval.scope_text]
    return facts


def _use(shown: ShownValue) -> Json:
    """Another way in which the page shows the same value."""
    use = {key: item for key, item in shown.entry.items() if key in ("text", "display", "claim")}
    if shown.claim:
        use["test"] = shown.claim.words(shown.value.unit)
    return use


class _Shared:
    """What many values of a page have in common, kept once."""

    def __init__(self, context: Context) -> None:
        self._store = context.store
        self._rows: dict[str, dict[int, list[str]]] = {}
        self._distribution_of: dict[tuple[object, ...], int | None] = {}
        self.sources: dict[str, dict[str, Any]] = {}
        self.definitions: dict[str, str] = {}
        self.distributions: list[dict[str, Any]] = []

    def step(self, step: Step) -> dict[str, Any]:
        node: dict[str, Any] = {"result": step.result, "words": step.words}
        if step.children:
            return node | {"children": [self.step(child) for child in step.children]}
        if not step.sources:
            return node
        formula = step.value.formula
        node.update(labels=step.labels, sources=formula["sources"])
        for source in step.sources:
            if source.path not in self.sources:
                self.sources[source.path] = self._source(source.path)
        if rows := [source for source in step.sources if isinstance(source, TableRun)]:
            node.update(self._lines(rows))
        if formula["op"] == "metric":
            node.update(self._metric(step, *metrics.split(formula["name"])))
        return node

    def _metric(self, step: Step, metric: str, statistic: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        if step.definition:
            found["metric"], self.definitions[metric] = metric, step.definition
        if isinstance(first := step.sources[0], StoredRun):
            found["records"] = _records_of(first, metric)
        value = step.value
        if statistic not in ("n", "stdev") and (value.count or 0) > 1 and not value.missing:
            index = self._distribution(step.sources, metric, value.unit)
            if index is not None:
                ends = value.interval and [value.interval.low, value.interval.high]
                found["marked"] = {"in": index, "at": value.number, "interval": ends}
        return found

    def _distribution(self, sources: Sequence[Source], metric: str, unit: str) -> int | None:
        key = (metric, *map(id, sources))
        if key not in self._distribution_of:
            samples = pooling.pooled_samples(sources, metric)
            self._distribution_of[key] = len(self.distributions) if len(samples) > 1 else None
            if len(samples) > 1:
                self.distributions.append(histogram.describe(samples, unit))
        return self._distribution_of[key]

    def _lines(self, runs: Sequence[TableRun]) -> dict[str, Any]:
        path = runs[0].path
        lines = [line for run in runs if run.path == path for line in run.lines]
        self.sources[path]["rows"].update({line: self._rows[path][line] for line in lines[:_MOST_ROWS]})
        return {"lines": lines[:_MOST_ROWS]} | ({"more": True} if len(lines) > _MOST_ROWS else {})

    def _source(self, path: str) -> dict[str, Any]:
        common = {"page": links.source_page(path), "files": self._store.hashes([path])}
        if run := self._store.stored(path):
            return common | {
                "title": run.title,
                "status": run.status,
                "superseded": run.superseded,
                "findings": [codec.encode(finding) for finding in run.manifest.findings],
                "sizes": {name: (run.folder / name).stat().st_size for name in run.manifest.files},
            }
        table, citation = self._store.table(path), self._store.study_of(path).source
        self._rows[path] = dict(table.rows)
        return common | {
            "title": path.rpartition("/")[2],
            "citation": citation and vars(citation),
            "columns": [
                c.name if c.unit in (None, "", "text") else f"{c.name} [{c.unit}]" for c in table.columns
            ],
            "rows": {},
        }


def _records_of(run: StoredRun, metric: str) -> str | None:
    """The file whose rows are shown first."""
    if metric == "chunk_gap":
        likely = [recorded.CHUNKS]
    elif any(known.name == metric for known in TELEMETRY_METRICS):
        likely = [recorded.TELEMETRY]
    else:
        likely = []
    return next(filter(run.has, [*likely, recorded.REQUESTS, recorded.VALUES]), None)


def pointer(trail: PageTrail) -> str:
    """Tells a page's script where its panel's data is."""
    if not trail.shown:
        return ""
    return str(
        Markup('<span hidden data-panel="{}"></span>').format(trail.href(links.panel_data(trail.file)))
    )
