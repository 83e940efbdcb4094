"""Computes a formula again from nothing but the files that a site publishes."""

from __future__ import annotations

import json
from collections.abc import Callable

from benchtrail.analysis import pooling, tables
from benchtrail.analysis.formula import Formula
from benchtrail.analysis.operations import OPERATIONS, apply
from benchtrail.analysis.readings import Source
from benchtrail.analysis.recorded import MANIFEST, RecordedRun
from benchtrail.analysis.value import Value, as_value, given
from benchtrail.errors import UserError

MAX_DEPTH = 200


class Evaluator:
    """`read` takes a path within the site, such as `data/<study>/runs/<id>/requests.jsonl`."""

    def __init__(self, read: Callable[[str], bytes]) -> None:
        self._read = read
        self._runs: dict[str, RecordedRun] = {}
        self._tables: dict[str, tables.Table] = {}

    def evaluate(self, formula: Formula, depth: int = 0) -> Value:
        if depth > MAX_DEPTH:
            raise UserError(f"The formula is nested more than {MAX_DEPTH} deep.")
        match formula["op"]:
            case "number":
                return as_value(formula["value"])
            case "given":
                return given(formula["value"], formula["unit"], formula["why"])
            case "metric":
                return pooling.metric_value(formula, self.sources(formula))
            case "label" | "fact":
                return pooling.stated_value(formula, self.sources(formula))
            case name if name in OPERATIONS:
                options = {key: value for key, value in formula.items() if key not in ("op", "args")}
                return apply(name, *(self.evaluate(arg, depth + 1) for arg in formula["args"]), **options)
        raise UserError(f'The operation "{formula["op"]}" is not known.', "Upgrade benchtrail.")

    def sources(self, leaf: Formula) -> list[Source]:
        """The runs that a leaf reads."""
        found: list[Source] = []
        for path in leaf["sources"]:
            if "/tables/" in path:
                found.extend(self._rows(path, leaf["labels"]))
            else:
                found.append(self._run(path))
        if not found:
            raise UserError(f"No row has the labels {leaf['labels']}.", where=", ".join(leaf["sources"]))
        return found

    def _run(self, path: str) -> RecordedRun:
        if path not in self._runs:
            manifest = json.loads(self._read(f"{path}/{MANIFEST}"))
            self._runs[path] = RecordedRun(path, manifest, lambda name: self._read(f"{path}/{name}"))
        return self._runs[path]

    def _rows(self, path: str, labels: dict[str, str]) -> list[tables.TableRun]:
        if path not in self._tables:
            self._tables[path] = tables.parse(self._read(path), path)
        return [
            run
            for run in self._tables[path].runs
            if {key: text for key, text in run.labels.items() if key != "repeat" or key in labels} == labels
        ]
