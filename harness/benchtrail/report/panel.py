"""What the panel shows for each value of one page. The browser fetches it on the first click."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from benchtrail.analysis import metrics, pooling, recorded
from benchtrail.analysis.readings import Source
from benchtrail.analysis.tables import TableRun
from benchtrail.analysis.telemetry import TELEMETRY_METRICS
from benchtrail.report import histogram, links, origins, pyodide
from benchtrail.report.explain import Step
from benchtrail.report.page import Page, encode
from benchtrail.report.run_pages import run_title
from benchtrail.runs.stored import StoredRun

RUNTIME = "assets/benchtrail/runtime.json"
_MOST_ROWS = 12
_CODE = ("analysis", "airflow", "errors.py")
"""The layers that a formula can reach."""


def runtime(root: Page) -> str:
    """Where Recompute finds Python and the code to run. `root` is a page at the top of the site."""
    folder = pyodide.publish(root)
    return encode({"pyodide": folder, "code": folder and pyodide.bundle(root, *_CODE)})


def document(page: Page, steps: Mapping[str, Step]) -> str:
    """Paths in it are relative to the site's root."""
    shared = _Shared(page)
    values: dict[str, Any] = {}
    for (trail_id, _), traced in page.traced.items():
        value = traced.value
        if trail_id not in values:
            values[trail_id] = {"uses": [], "step": shared.step(steps[trail_id]), **traced.facts}
            # As text, since JavaScript would read 2.0 as 2, and the id of the formula would change.
            values[trail_id]["formula"] = encode(value.formula)
            if value.exact:
                values[trail_id]["exact"] = True
            if value.interval:
                values[trail_id]["range"] = [value.interval_text, value.interval.scope_text]
        if traced.claim or traced.text != values[trail_id]["text"]:
            use = {key: x for key, x in traced.facts.items() if key in ("text", "display", "claim")}
            test = {"test": traced.claim.words(value.unit)} if traced.claim else {}
            values[trail_id]["uses"].append(use | test)
    return encode(
        {
            "trail": page.trail if page.trail != page.file else None,
            "origins": origins.MEANING,
            "values": values,
            "sources": shared.sources,
            "definitions": shared.definitions,
            "distributions": shared.distributions,
        }
    )


class _Shared:
    """What many values of a page have in common, kept once."""

    def __init__(self, page: Page) -> None:
        self._store = page.store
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
                "title": run_title(run),
                "status": run.status,
                "superseded": run.superseded,
                "findings": [finding.model_dump() for finding in run.manifest.findings],
                "sizes": {name: (run.folder / name).stat().st_size for name in run.manifest.files},
            }
        table, citation = self._store.table(path), self._store.study(path.split("/")[1]).source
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
