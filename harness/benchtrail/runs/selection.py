"""Several runs, in order."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, overload

from benchtrail import doubts
from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.values.value import Value
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed, suggest
from benchtrail.runs import computed, lone_figures
from benchtrail.runs import labels as label_rules
from benchtrail.runs.labels import MACHINE, Text
from benchtrail.runs.raw_records import RawRecords
from benchtrail.runs.run import Run, check_known, said_labels, table_of

if TYPE_CHECKING:
    import pandas as pd

EVERY_MACHINE = "*"


class Selection(RawRecords):
    def __init__(self, runs: Iterable[Run]) -> None:
        self._runs = list(runs)
        self._ranked_by = ""
        """The metric that it was sorted by, if it was."""
        self.must_name_machines = False
        """Nobody has said which machines are meant, so that several of them may be a surprise."""

    @classmethod
    def of(cls, runs: Iterable[Run]) -> Selection:
        """Sorted naturally by their labels."""
        unsorted = cls(runs)
        return cls(_sorted_by_labels(unsorted._runs, unsorted.label_names))

    @classmethod
    def coerce(cls, runs: object, shown: Collection[object] = (MACHINE,)) -> Selection:
        """What a macro accepts: a selection, a run, or a list of either.

        `shown` are the labels that the macro will show, where those are not all that vary.
        """
        items = [runs]
        if isinstance(runs, Iterable) and not isinstance(runs, str | Selection):
            items = list(runs)
        flat: list[object] = []
        for item in items:
            if isinstance(item, Selection):
                item.check_machines(shown)
                flat.extend(item)
            else:
                flat.append(item)
        checked = [run for run in flat if isinstance(run, Run)]
        if not flat or len(checked) < len(flat):
            raise CheckFailed("This needs one or more runs.", 'Pass a selection, such as runs("study").')
        return cls(checked)

    @property
    def label_names(self) -> list[str]:
        return label_rules.ordered_names(run.labels for run in self)

    @property
    def varying(self) -> list[str]:
        """The labels that tell these runs apart."""
        names = label_rules.varying_names([run.labels for run in self])
        is_unsaid = not any(MACHINE in said_labels(run) for run in self)
        if MACHINE in names and is_unsaid and len(self.distinct(MACHINE)) == 1:
            # Imports and older runs have no machine, which does not make theirs another one.
            names.remove(MACHINE)
        return names

    def check_machines(self, shown: Collection[object] = ()) -> None:
        """For a use in which only these labels tell the runs apart."""
        if not self.must_name_machines or MACHINE in shown:
            return
        machines = list(
            dict.fromkeys(run.labels[MACHINE] for run in self if run.stored and MACHINE in run.labels)
        )
        if len(machines) > 1:
            raise CheckFailed(
                f"This selection mixes runs of {len(machines)} machines: {', '.join(machines)}.",
                f'Choose one, as in machine="{machines[0]}". For all of them, write machine="{EVERY_MACHINE}".',
            )

    def _part(self, runs: Iterable[Run]) -> Selection:
        part = Selection(runs)
        part.must_name_machines = self.must_name_machines
        return part

    def where(self, **labels: object) -> Selection:
        """The runs with these labels. A list matches any of its items, and sets their order."""
        runs = self._runs
        for name, wanted in labels.items():
            if name == MACHINE and isinstance(wanted, str) and wanted == EVERY_MACHINE:
                continue
            known = label_rules.ordered_names(_source_labels(self))
            if name not in known:
                raise CheckFailed(f'"{name}" is not a label here.', suggest(name, known))
            options = list(wanted) if isinstance(wanted, list | tuple) else [wanted]
            _check_each_matches(runs, name, options, labels)
            if name == "repeat":
                narrowed = [run.only_repeat(wanted) for run in runs]
                runs = [run for run in narrowed if run]
            else:
                runs = _matching(runs, name, options)
        return Selection(runs) if MACHINE in labels else self._part(runs)

    def one(self, **labels: object) -> Run:
        runs = self.where(**labels)
        if len(runs) > 1:
            choices = [f"{name}= ({', '.join(runs.distinct(name)[:8])})" for name in runs.varying]
            raise CheckFailed(
                f"This selection matches {len(runs)} runs, and one is needed.",
                f"Narrow it with {' or '.join(choices)}; or use runs(…) for all of them.",
            )
        return runs[0]

    def distinct(self, label: str) -> list[Text]:
        """The values that a label takes, in the selection's order."""
        self.check_name(label)
        return list(dict.fromkeys(run.labels[label] for run in self if label in run.labels))

    def sort_by(self, *names: str, reverse: bool = False) -> Selection:
        """By labels or by metrics. Runs that lack a metric come last."""
        runs = self._runs
        label_names = self.label_names
        for name in reversed(names):
            if name in label_names:
                runs = _sorted_by_labels(runs, [name], reverse)
            else:
                runs = _sorted_by_metric(runs, name, reverse)
        ordered = Selection(runs) if MACHINE in names else self._part(runs)
        if names and names[0] not in label_names:
            ordered._ranked_by = names[0]
        return ordered

    def as_written(self) -> Selection:
        """In the order of the table's rows, or of measurement."""

        def position(run: Run) -> tuple[str, int]:
            first = run.sources[0]
            if isinstance(first, TableRun):
                return first.path, first.lines[0]
            return run.stored[0].manifest.started, 0

        return self._part(sorted(self, key=position))

    def assign(self, **columns: object) -> Selection:
        """The same runs with more columns, which are traced and are used like metrics.

        Each is a formula in quotes, which may use those before it; a value; a mapping from the values of a
        label to values; or a list of values.
        """
        runs = self._runs
        for name, source in columns.items():
            runs = computed.assign(runs, name, source)
        return self._part(runs)

    def values(self, name: str) -> list[Value]:
        """One metric of every run; missing where a run lacks it."""
        self.check_name(name)
        self.check_machines([name])
        cells: list[Value | Text] = []
        for run in self:
            cells.append(run[name] if name in run.labels else run.value(name))
        values = [cell for cell in cells if isinstance(cell, Value)]
        if len(values) < len(cells):
            raise CheckFailed(f'The label "{name}" is not a number.', "Name a metric, such as ttft.p50.")
        return values

    def best(self, name: str, better: str | Mapping[str, str] | None = None) -> Run:
        """The run with the best value of a metric, among the soundest runs that have one.

        `better` is "lower" or "higher", or maps names to these. It comes before the metric's own direction.
        """
        self.check_name(name)
        self.check_machines([name])
        values = Selection(lone_figures.one_of_each_kind(self, name)).values(name)
        direction = self.asked_direction(name, better) or _own_direction(name, values)
        ranked = self.sort_by(name, reverse=direction == "higher")
        sound = (run for run in ranked if not any(_unsoundness(run.value(name))))
        run = next(sound, None) or min(ranked, key=lambda run: _unsoundness(run.value(name)))
        winner = run.value(name)
        winner.require()
        if len(self) > 1 and winner.open_side == (-1 if direction == "higher" else 1):
            what = f"The best {name} is only known to be {winner.text}, so another run may be better."
            doubts.state(Doubt(what, "Leave that run out of the selection, or show all of them in a table."))
        return run

    def asked_direction(self, name: str, better: object) -> str:
        """What an author's `better=` says of one metric. A metric's direction holds for its statistics too."""
        by_name = better if isinstance(better, Mapping) else {name: better}
        for key, direction in by_name.items():
            self.check_name(key)
            if direction not in (None, "lower", "higher"):
                raise CheckFailed(f"better= is {direction!r}.", 'Write "higher" or "lower".')
        metric, _ = metrics.split(name)
        return str(by_name.get(name) or by_name.get(metric) or "")

    def frame(self, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A row for each run: labels, and metrics as plain numbers."""
        if columns is not None:
            self.check_machines(columns)
        return table_of(self._runs, columns)

    def _raw_sources(self) -> Sequence[Source]:
        return [source for run in self for source in run.sources]

    def check_name(self, name: str) -> None:
        check_known(name, self._runs)

    @overload
    def __getitem__(self, index: int) -> Run: ...
    @overload
    def __getitem__(self, index: slice) -> Selection: ...
    def __getitem__(self, index: int | slice) -> Run | Selection:
        if isinstance(index, slice):
            return self._part(self._runs[index])
        self.check_machines()
        run = self._runs[index]
        if self._ranked_by and run is self._runs[-1] and run.value(self._ranked_by).missing:
            what = f"The run with {label_rules.describe(run.labels)} is last because it has no {self._ranked_by}."
            doubts.state(Doubt(what, "Use .best(…), or sort with reverse=true and take the first."))
        return run

    def __iter__(self) -> Iterator[Run]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    def __add__(self, other: object) -> Selection:
        return Selection([*self, *Selection.coerce(other)])

    def __repr__(self) -> str:
        return f"<Selection of {len(self)} runs>"


def _own_direction(name: str, values: list[Value]) -> str:
    directions = {value.better for value in values if value.better}
    if len(directions) == 1:
        return directions.pop()
    metric, _ = metrics.split(name)
    # Without an answer this is what it has always been, so that older reports read the same.
    assumed = "lower" if directions else "higher"
    if not all(value.missing for value in values):
        what = f'It is not known whether lower or higher is better for "{name}"; .best() takes {assumed}.'
        remedy = (
            f'Say which: .best("{name}", better="lower") or better="higher". For the whole study, '
            f"put metrics: {{{metric}: {{better: lower}}}} in its study.yml."
        )
        doubts.state(Doubt(what, remedy))
    return assumed


def _unsoundness(value: Value) -> tuple[bool, bool, bool]:
    """A sort key. A run that failed, or lost many of its requests, may look fast for that very reason."""
    return value.missing, value.status != "ok", value.high_error_rate is not None


def _source_labels(runs: Iterable[Run]) -> Iterator[dict[str, str]]:
    """Unlike a run's own labels, these have `repeat`."""
    for run in runs:
        for source in run.sources:
            yield source.labels


def _check_each_matches(
    runs: list[Run], name: str, options: list[object], asked: Mapping[str, object]
) -> None:
    present = [labels.get(name) for labels in _source_labels(runs)]
    # An empty list matches nothing, and is reported as the option that failed.
    for option in options or [[]]:
        if any(label_rules.matches(label, option) for label in present):
            continue
        choices = sorted({label for label in present if label}, key=label_rules.natural)
        raise CheckFailed(
            f"No run matches {label_rules.describe(asked)}: none has {name}={option}.",
            suggest(label_rules.text(option), choices),
        )


def _matching(runs: list[Run], name: str, options: list[object]) -> list[Run]:
    """In the order of the options."""
    matching = []
    for option in options:
        matching += [run for run in runs if label_rules.matches(run.labels.get(name), option)]
    return list(dict.fromkeys(matching))


def sorted_by_ranks(
    runs: list[Run], ranks: Mapping[str, Mapping[str | None, int]], reverse: bool = False
) -> list[Run]:
    """By each of these labels in turn. `ranks` has the place of each label's values."""
    label_sets = [run.labels for run in runs]
    places = [0] * len(runs)
    for name, rank_of in ranks.items():
        count = len(rank_of)
        pairs = zip(places, label_sets, strict=True)
        places = [place * count + rank_of[labels.get(name)] for place, labels in pairs]
    order = sorted(range(len(runs)), key=places.__getitem__, reverse=reverse)
    return [runs[position] for position in order]


def _sorted_by_labels(runs: list[Run], names: Iterable[str], reverse: bool = False) -> list[Run]:
    label_sets = [run.labels for run in runs]
    ranks = {name: label_rules.ranks(name, [labels.get(name) for labels in label_sets]) for name in names}
    return sorted_by_ranks(runs, ranks, reverse)


def _sorted_by_metric(runs: list[Run], name: str, reverse: bool) -> list[Run]:
    Selection(runs).check_name(name)
    if numbers := lone_figures.numbers_of(runs, name):
        ranked = sorted(numbers, key=numbers.__getitem__, reverse=reverse)
        return ranked + [run for run in runs if run not in numbers]
    values = dict(zip(runs, Selection(runs).values(name), strict=True))
    present = [run for run in runs if not values[run].missing]
    missing = [run for run in runs if values[run].missing]
    return sorted(present, key=lambda run: values[run], reverse=reverse) + missing
