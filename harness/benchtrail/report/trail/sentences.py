"""A formula, or a claim and all that it rests on, as sentences with the numbers in them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace

from benchtrail.airflow.thermal import Settings
from benchtrail.analysis.values.claims import ClaimTest, Retest
from benchtrail.analysis.values.comparing import PROVISIONAL
from benchtrail.analysis.values.formula import Formula
from benchtrail.report.trail import naming
from benchtrail.report.trail.explain import MOST_EXTRA_PLACES, Step, model_inputs, operation_words

CHOICES = "choices"
"""Stands beside the names of a claim's limits, for its own formula with all that `min` or `max` chose from."""

_MOST_SENTENCES = 30
_MOST_STEPS_BEFORE_THE_CONCLUSION = 4
_MOST_LISTED = 16
_AIRFLOW_SETTINGS = {field.name.replace("_", " ") for field in fields(Settings)}
"""The model's other inputs are its calibration, which is the same in every sentence."""
_SIGNS = {"<=": "≤", ">=": "≥"}
_LIMIT_TITLES = {
    "about": "What it must be near",
    "within": "How near it must be",
    "above": "What it must be above",
    "below": "What it must be below",
    "low": "What it must be at least",
    "high": "What it must be at most",
}


@dataclass(frozen=True)
class Account:
    """Why a claim holds."""

    text: str
    choices: Step | None
    """Takes the place of the value's own formula, which has only the operands that were picked."""
    limits: dict[str, Step]
    """Those that came from data, by a heading for each."""

    @property
    def steps(self) -> list[Step]:
        return [step for step in (self.choices, *self.limits.values()) if step]


def formulas_behind(retest: Retest) -> dict[str, Formula]:
    """What a claim reads besides its value's own formula, by the names that `of_claim` takes."""
    return {CHOICES: retest.formula, **retest.limits} if retest.formula else retest.limits


def of_formula(step: Step) -> str:
    """Empty for a value that is read and not computed."""
    if not step.unconverted.children:
        return ""
    narrator = _Narrator([step])
    return _paragraph([*narrator.before(step), narrator.statement(step)])


def of_claim(words: str, test: ClaimTest, step: Step, rests_on: Mapping[str, Step]) -> Account:
    """`rests_on` has its measured limits by their names in a `Retest`, and `CHOICES`."""
    limits = {name: limit for name, limit in rests_on.items() if name in _LIMIT_TITLES}
    choices = rests_on.get(CHOICES)
    if choices:
        as_shown = replace(step.value, formula=choices.value.formula)
        choices = replace(choices, value=as_shown, result=step.result)
    tested = _precise_enough(choices or step, test)
    narrator = _Narrator([tested, *limits.values()])
    sentences = []
    for limit in limits.values():
        sentences += narrator.leading_to(limit)
    sentences += narrator.before(tested)
    measured = {name: narrator.name(limit) for name, limit in limits.items()}
    subject = "all of which" if step.value.span else "which"
    sentences.append(f"{narrator.conclusion(tested)}, {subject} is {test.words(step.value.unit, measured)}")
    text = f"“{words}” holds{_reasons(sentences)}"
    if step.value.compared and step.value.compared.provisional:
        text += f" {PROVISIONAL}"
    return Account(text, choices, {_LIMIT_TITLES[name]: limit for name, limit in limits.items()})


def _reasons(sentences: Sequence[str]) -> str:
    """The last sentence is the conclusion. After many steps it would be hard to find, so then it comes first."""
    *steps, conclusion = sentences
    if not steps:
        return f": {conclusion}."
    if len(steps) <= _MOST_STEPS_BEFORE_THE_CONCLUSION:
        return f". {_paragraph(sentences)}"
    return f": {conclusion}. The steps to it follow. {_paragraph(steps)}"


def listed(items: Sequence[str]) -> str:
    if len(items) > _MOST_LISTED:
        items = [*items[: _MOST_LISTED - 2], f"{len(items) - _MOST_LISTED + 2:,} more"]
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def _paragraph(sentences: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(sentences))
    if len(distinct) > _MOST_SENTENCES:
        left_out = len(distinct) - _MOST_SENTENCES + 1
        distinct = [f"The first {left_out:,} steps are in the formula below", *distinct[left_out:]]
    return " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in distinct)


def _precise_enough(step: Step, test: ClaimTest) -> Step:
    """So that the sentence does not say that 1.00 is below 1."""
    value = step.value
    for places in range(value.places, value.places + MOST_EXTRA_PLACES):
        if test.holds(replace(value, number=round(value.require(), places))):
            return step.with_places(places)
    return step


class _Narrator:
    """Names what was read by its metric and its run, and what was computed by its result."""

    def __init__(self, roots: Sequence[Step]) -> None:
        self._telling = naming.telling_labels([leaf.labels for root in roots for leaf in root.leaves()])

    def name(self, step: Step) -> str:
        op = step.unconverted.op
        if op == "given":
            return f"the assumed {step.result}"
        if op == "number" or step.unconverted.children:
            return step.result
        return f"{self._subject(step.unconverted)} ({step.result})"

    def before(self, step: Step) -> list[str]:
        """The sentences that give its operands."""
        inner = step.unconverted
        operands = list(_settings_of(inner).values()) if inner.is_a_prediction else inner.children
        return [sentence for operand in operands for sentence in self.leading_to(operand)]

    def leading_to(self, step: Step) -> list[str]:
        if not step.unconverted.children or _adds_nothing(step):
            return self.before(step)
        return [*self.before(step), self.statement(step)]

    def statement(self, step: Step) -> str:
        inner = step.unconverted
        if inner.op == "keeps":
            return self._kept(inner)
        if inner.op == "all":
            outcome = {1: "every limit is kept", 0: "not every limit is kept", None: "it cannot be judged"}
            return f"so {outcome[None if inner.value.missing else int(inner.value.require())]}"
        if not inner.children:
            return f"{self._subject(inner)} is {step.result}"
        converted = "" if inner is step else f"{inner.result}, or "
        return f"{self._phrase(inner)} is {converted}{step.result}"

    def conclusion(self, step: Step) -> str:
        """A statement that ends in the number which a claim tests."""
        if step.is_a_verdict:
            return f"{self.statement(step)}, and that counts as {step.result}"
        return self.statement(step)

    def _phrase(self, step: Step) -> str:
        formula = step.value.formula
        if step.op in ("knee", "highest_passing"):
            return f"among {listed(self._levels(step))}, {step.words}"
        if step.is_a_prediction:
            settings = [f"{name} at {setting.result}" for name, setting in _settings_of(step).items()]
            model = operation_words(formula, step.children, [], "")
            return f"with {listed(settings or ['its calibration'])}, {model}"
        names = [self.name(child) for child in step.children]
        return operation_words(formula, step.children, names, listed(names))

    def _levels(self, step: Step) -> list[str]:
        levels = []
        for level, figure in zip(step.children[::2], step.children[1::2], strict=True):
            found = figure.result
            if step.op == "highest_passing" and not figure.value.missing:
                found = "passes" if figure.value.number else "fails"
            levels.append(f"{level.result} ({found})")
        return [f"the levels {levels[0]}", *levels[1:]]

    def _kept(self, step: Step) -> str:
        formula = step.value.formula
        sign = _SIGNS.get(formula["comparison"], formula["comparison"])
        limit = f"{sign} {formula['limit']:,g} {formula['unit']}".strip()
        verb = "keeps" if step.value.number else "misses"
        if step.value.missing:
            verb = "cannot be held against"
        return f"{self.name(step.children[0])} {verb} the limit of {limit}"

    def _subject(self, leaf: Step) -> str:
        formula = leaf.value.formula
        if leaf.op == "given":
            return f"the assumption ({formula['why']})"
        if leaf.op == "number":
            return "the constant"
        what = naming.noun(leaf.op, formula["name"])
        labels = {name: leaf.labels[name] for name in self._telling if name in leaf.labels and name != what}
        return f"the {what}{naming.of_run(labels)}"


def _adds_nothing(step: Step) -> bool:
    """A verdict on several limits that each have their sentence, or taking the sign off what has none."""
    if step.unconverted.op == "all":
        return True
    return step.op == "abs" and bool(step.children[0].children) and step.children[0].result == step.result


def _settings_of(prediction: Step) -> dict[str, Step]:
    formula = prediction.value.formula
    inputs = model_inputs(formula, prediction.children)
    settings = {name: operand for name, operand in inputs.items() if name in _AIRFLOW_SETTINGS}
    if formula["quantity"] == "least_safe_duty":
        settings.pop("duty", None)
    return settings
