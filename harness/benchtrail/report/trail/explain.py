"""A formula in words, with the value of every step. The panel, the trail page and `trace` show the same."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display
from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.recorded import SAMPLES, RecordedRun
from benchtrail.analysis.readers.tables import tables
from benchtrail.analysis.values.evaluate import DeclaredUnits, Evaluator
from benchtrail.analysis.values.formula import Formula
from benchtrail.analysis.values.registry import OPERATIONS
from benchtrail.analysis.values.value import Value
from benchtrail.runs import Store

_OF_THE_AIRFLOW_MODEL = ("airflow", "airflow_band")
MOST_EXTRA_PLACES = 6
_SHARE_THAT_ROUNDING_MAY_HIDE = 0.2


@dataclass
class Step:
    value: Value
    result: str
    words: str
    definition: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    children: list[Step] = field(default_factory=list)

    @property
    def op(self) -> str:
        return str(self.value.formula["op"])

    @property
    def unconverted(self) -> Step:
        """The step below any changes of unit."""
        return self.children[0].unconverted if self.op == "to" else self

    @property
    def is_a_verdict(self) -> bool:
        """Its number stands for yes or no."""
        return self.unconverted.op in ("keeps", "all")

    @property
    def is_a_prediction(self) -> bool:
        return self.op in _OF_THE_AIRFLOW_MODEL

    @property
    def converts_a_metric(self) -> bool:
        return _converts_a_metric(self.value.formula)

    def with_places(self, places: int) -> Step:
        return replace(self, result=result_of(replace(self.value, decimals=places)))

    def leaves(self) -> list[Step]:
        if not self.children:
            return [self]
        return [leaf for child in self.children for leaf in child.leaves()]


class StoreEvaluator(Evaluator):
    """Works on the runs and tables that a build has read already, with their study's declarations."""

    def __init__(self, store: Store) -> None:
        super().__init__(lambda path: store.file(path).read_bytes())
        self._store = store

    def open_run(self, path: str, declared: DeclaredUnits = frozenset()) -> RecordedRun:
        return self._store.stored(path) or super().open_run(path, declared)

    def open_table(self, path: str, declared: DeclaredUnits) -> tables.Table:
        return self._store.table(path)


def explain(formula: Formula, evaluator: Evaluator, value: Value | None = None) -> Step:
    """`value` is the formula's result, where that is at hand."""
    children = [explain(argument, evaluator) for argument in formula.get("args", ())]
    if value is None:
        value = evaluator.node(formula, [child.value for child in children])
    result = result_of(value)
    op = formula["op"]
    if op in ("sub", "change"):
        children = _told_apart(*children)
    if children:
        return Step(value, result, _step_words(formula, children), children=_operands(formula, children))
    if op == "given":
        return Step(value, result, f"assumed: {formula['why']}")
    if op == "number":
        return Step(value, result, "a constant")

    name = formula["name"]
    sources = evaluator.sources(formula)
    if op == "metric":
        words = _metric_words(formula)
        if value.gap:
            words += f". {value.gap.reason}"
        definition = "" if _is_a_scripts_own(name, sources[0]) else _definition(name, value.unit)
    else:
        words = f"the {name} of the run"
        definition = ""
    return Step(value, result, words, definition, formula["labels"], sources)


def _told_apart(first: Step, second: Step) -> list[Step]:
    """With the digits that show their difference, so that no step says that 1.00 minus 1 is 0.002."""
    a, b = first.value, second.value
    if a.number is None or b.number is None or a.span or b.span:
        return [first, second]
    if a.unit != b.unit and "number" not in (first.op, second.op):
        return [first, second]
    difference = a.number - b.number
    for extra in range(MOST_EXTRA_PLACES):
        as_shown = round(a.number, a.places + extra) - round(b.number, b.places + extra)
        if abs(as_shown - difference) <= abs(difference) * _SHARE_THAT_ROUNDING_MAY_HIDE:
            return [_with_more_places(step, extra) for step in (first, second)]
    return [first, second]


def _with_more_places(step: Step, extra: int) -> Step:
    """A number that was shown whole gets no zeros that nobody wrote."""
    value = step.value
    if not extra or round(value.require(), value.places) == value.number:
        return step
    return step.with_places(value.places + extra)


def _converts_a_metric(formula: Formula) -> bool:
    return bool(formula["op"] == "to" and formula["args"][0]["op"] == "metric")


def operation_words(formula: Formula, operands: Sequence[Step], names: Sequence[str], listed: str) -> str:
    """`names` stand for the operands one by one, and `listed` for them all."""
    spread = "range" if operands[0].value.span else "95 % interval"
    options = formula | {"all": listed, "spread": spread}
    if "quantity" in formula:
        options["quantity"] = formula["quantity"].replace("_", " ")
    return OPERATIONS[formula["op"]].words.format(*names, **options)


def _step_words(formula: Formula, children: list[Step]) -> str:
    if _converts_a_metric(formula):
        return f"{children[0].words}, converted to {formula['unit']}"
    results = [child.result for child in children]
    return operation_words(formula, children, results, "these").rstrip(",")


def _operands(formula: Formula, children: list[Step]) -> list[Step]:
    """A sum of ten is written as nine sums, and reads better as one. A model's inputs get their names."""
    op = formula["op"]
    if op in _OF_THE_AIRFLOW_MODEL:
        named = model_inputs(formula, children)
        return [replace(child, words=f"as {name}: {child.words}") for name, child in named.items()]
    operands = []
    for child in children:
        if op in ("add", "mul") and child.op == op:
            operands += child.children
        else:
            operands.append(child)
    return operands


def model_inputs(formula: Formula, operands: Sequence[Step]) -> dict[str, Step]:
    """The operands of a prediction, by their names in words."""
    names = formula["inputs"].replace("_", " ").split(", ")
    return dict(zip(names, operands, strict=True))


def _metric_words(leaf: Formula) -> str:
    title = metrics.title(leaf["name"])
    metric, statistic = metrics.split(leaf["name"])
    unit = leaf.get("declared", {}).get(metric)
    if unit and statistic != "n":
        return f"{title}, which the study declares in {unit}"
    return title


def _is_a_scripts_own(name: str, source: Source) -> bool:
    """A script's `duration` or `errors` has nothing to do with requests."""
    metric, _ = metrics.split(name)
    if not isinstance(source, RecordedRun) or not source.has(SAMPLES):
        return False
    return metric in source.manifest.metrics and not (metric == "wall_time" and source.manifest.settings.time)


def _definition(name: str, unit: str) -> str:
    metric, statistic = metrics.split(name)
    return metrics.lookup(metric, None if statistic == "n" else unit).definition


def explain_all(values: Iterable[Value], evaluator: Evaluator) -> dict[str, Step]:
    """By id."""
    steps: dict[str, Step] = {}
    for value in values:
        if value.id not in steps:
            steps[value.id] = explain(value.formula, evaluator, value)
    return steps


def common_labels(label_sets: Sequence[Mapping[str, str]]) -> dict[str, str]:
    """The labels that are the same in all of them, and so need to be said only once."""
    if not label_sets:
        return {}
    first, *others = label_sets
    common = {}
    for name, label in first.items():
        if all(other.get(name) == label for other in others):
            common[name] = label
    return common


def result_of(value: Value) -> str:
    """A value's text, with the unit that a table would leave to its heading."""
    if value.gap:
        return value.gap.word
    return value.text if value.unit_shown else display.with_unit(value.text, value.unit)
