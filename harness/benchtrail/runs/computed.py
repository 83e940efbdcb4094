"""Columns that an author adds to a selection. Each is a traced value of each run, and is used like a metric."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Gap, Missing
from benchtrail.analysis.values.formula import leaves
from benchtrail.analysis.values.value import Value, given
from benchtrail.errors import CheckFailed
from benchtrail.runs import belonging
from benchtrail.runs import labels as label_rules
from benchtrail.runs.expressions import Expression
from benchtrail.runs.run import Run, check_known, said_labels, with_computed

_EXAMPLE = 'Write .assign(price=given(0.4, "$/h", "a rented card"), cost="price / output_throughput").'


def assign(runs: Sequence[Run], name: str, source: object) -> list[Run]:
    _check_is_free(runs, name)
    if isinstance(source, str):
        formula = _formula(runs, source)
        return [with_computed(run, name, formula) for run in runs]
    values = _values(runs, name, source)
    return [with_computed(run, name, _constant(name, value)) for run, value in zip(runs, values, strict=True)]


def _check_is_free(runs: Sequence[Run], name: str) -> None:
    if not name.isidentifier() or name.startswith("_"):
        raise CheckFailed(f'"{name}" cannot name a column.', "Use letters, digits and underscores.")
    is_built_in = (
        name in metrics.METRICS or name in ("repeat", "origin", "status", "labels") or hasattr(Run, name)
    )
    if is_built_in or any(run.knows(name) for run in runs):
        raise CheckFailed(f'"{name}" already names something of these runs.', "Give the column another name.")


def _formula(runs: Sequence[Run], written: str) -> Callable[[Run], Value]:
    expression = Expression(written)
    for name in expression.names:
        check_known(name, runs)
    # A mistake in it is then reported where it is written, and not where it is first shown.
    for run in runs:
        value = expression.of(run)
        if not value.gap or value.gap.kind is Missing.PICK_A_STATISTIC:
            value.require()
            break
    return expression.of


def _values(runs: Sequence[Run], name: str, source: object) -> Sequence[Value | None]:
    """One for each run, or None where it has none."""
    if source is None or isinstance(source, Value):
        return [source] * len(runs)
    if isinstance(source, Mapping) and source:
        return _by_label(runs, name, source)
    if isinstance(source, list | tuple) and source and all(isinstance(each, Value) for each in source):
        return _from_list(runs, name, source)
    raise CheckFailed(
        f"{name}= takes a formula in quotes, a value, or a mapping or list of values, and got {source!r:.60}.",
        _EXAMPLE,
    )


def _by_label(runs: Sequence[Run], name: str, mapping: Mapping[object, object]) -> list[Value | None]:
    sources = {label_rules.text(key): source for key, source in mapping.items()}
    [only_key, *others] = sources
    inner = sources[only_key]
    if not others and isinstance(inner, Mapping) and any(only_key in run.labels for run in runs):
        label = only_key
        sources = {label_rules.text(key): source for key, source in inner.items()}
    else:
        label = _label_of_keys(runs, name, sources)
    groups: dict[str, list[Run]] = {}
    for run in runs:
        groups.setdefault(run.labels.get(label, "none"), []).append(run)
    values: dict[Run, Value | None] = {}
    for text, group in groups.items():
        if text not in sources:
            raise CheckFailed(
                f'{name}= has nothing for the {label} "{text}".',
                f'Add it, or write "{text}": none to leave those runs without.',
            )
        values.update(zip(group, _values(group, name, _assumed_for(sources[text], label, text)), strict=True))
    return [values[run] for run in runs]


def _assumed_for(source: object, label: str, text: str) -> object:
    """An assumption says whose it is, since several may have one reason, such as "list price"."""
    if not isinstance(source, Value) or source.formula["op"] != "given" or text in source.formula["why"]:
        return source
    why = f"{source.formula['why'].rstrip('.')}, for {metrics.mid_sentence(metrics.words(label))} {text}"
    own = given(source.formula["value"], source.formula["unit"], why)
    return replace(source, formula=own.formula, notes=own.notes)


def _label_of_keys(runs: Sequence[Run], name: str, sources: Mapping[str, object]) -> str:
    """The label whose values are the keys."""
    label_names = label_rules.ordered_names(run.labels for run in runs)
    counts = {label: len({run.labels.get(label) for run in runs} & sources.keys()) for label in label_names}
    most = max(counts.values())
    likely = [label for label, count in counts.items() if count == most]
    if not most:
        raise CheckFailed(
            f'The keys of {name}=, such as "{next(iter(sources))}", are the values of no label of these runs.',
            f"The labels are: {', '.join(label_names)}.",
        )
    if len({tuple(run.labels.get(label) for run in runs) for label in likely}) > 1:
        raise CheckFailed(
            f"The keys of {name}= may be values of {' or of '.join(likely)}.",
            f'Say which: {name}={{"{likely[0]}": {{…}}}}.',
        )
    return likely[0]


def _from_list(runs: Sequence[Run], name: str, values: Sequence[Value]) -> Sequence[Value | None]:
    """In order, if they were made from these runs or from none. The figures of other runs go by their labels."""
    are_assumed = not any(belonging.labels_of(value) for value in values)
    if len(values) == len(runs) and (are_assumed or all(map(_rests_on, values, runs))):
        return values
    if are_assumed:
        raise CheckFailed(
            f"{name}= has {len(values)} values for {len(runs)} runs.",
            f'Give one for each run, or a mapping from a label\'s values: {name}={{"A100": given(…), …}}.',
        )
    return belonging.values_for([run.labels for run in runs], name, values)


def _rests_on(value: Value, run: Run) -> bool:
    return any(leaf.get("labels") == said_labels(run) for leaf in leaves(value.formula))


def _constant(name: str, value: Value | None) -> Callable[[Run], Value]:
    def of(run: Run) -> Value:
        if value is not None:
            return value
        gap = Gap(
            Missing.NOT_GIVEN, f"No {name} is given for the run with {label_rules.describe(run.labels)}."
        )
        return Value(None, "", run.leaf("metric", name), run.origin, gap=gap)

    return of
