"""A formula in words, with the value of every step. The panel, the trail page and `trace` show the same."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display
from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.recorded import RecordedRun
from benchtrail.analysis.readers.tables import tables
from benchtrail.analysis.values.evaluate import Evaluator
from benchtrail.analysis.values.formula import Formula
from benchtrail.analysis.values.registry import OPERATIONS
from benchtrail.analysis.values.value import Value
from benchtrail.runs import Store


@dataclass
class Step:
    value: Value
    result: str
    words: str
    definition: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    children: list[Step] = field(default_factory=list)

    def leaves(self) -> list[Step]:
        return [leaf for child in self.children for leaf in child.leaves()] or [self]


class StoreEvaluator(Evaluator):
    """Works on the runs and tables that a build has read already."""

    def __init__(self, store: Store) -> None:
        super().__init__(lambda path: store.file(path).read_bytes())
        self._store = store

    def open_run(self, path: str) -> RecordedRun:
        return self._store.stored(path) or super().open_run(path)

    def open_table(self, path: str) -> tables.Table:
        return self._store.table(path)


def explain(formula: Formula, evaluator: Evaluator, value: Value | None = None) -> Step:
    """`value` is the formula's result, where that is at hand."""
    children = [explain(argument, evaluator) for argument in formula.get("args", ())]
    if value is None:
        value = evaluator.node(formula, [child.value for child in children])
    step, op = Step(value, with_unit(value), ""), formula["op"]
    if children:
        step.words = OPERATIONS[op].words.format_map(formula)
        for child in children:
            # A sum of ten is written as nine sums, and reads better as one.
            joined = op in ("add", "mul") and child.value.formula["op"] == op
            step.children.extend(child.children if joined else [child])
    elif op in ("given", "number"):
        step.words = f"assumed: {formula['why']}" if op == "given" else "a constant"
    else:
        name = formula["name"]
        step.words = metrics.title(name) if op == "metric" else f"the {name} of the run"
        if op == "metric":
            metric, statistic = metrics.split(name)
            step.definition = metrics.lookup(metric, None if statistic == "n" else value.unit).definition
        step.labels, step.sources = formula["labels"], evaluator.sources(formula)
    return step


def explain_all(values: Iterable[Value], evaluator: Evaluator) -> dict[str, Step]:
    """By id."""
    steps: dict[str, Step] = {}
    for value in values:
        if value.id not in steps:
            steps[value.id] = explain(value.formula, evaluator, value)
    return steps


def with_unit(value: Value) -> str:
    """A value's text, with the unit that a table would leave to its heading."""
    if value.gap:
        return value.gap.word
    return value.text if value.unit_shown else display.with_unit(value.text, value.unit)
