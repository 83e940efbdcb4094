"""Finds, among the figures of other runs, the one that belongs to a run: its profile's accuracy, say."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from benchtrail.analysis.values.formula import leaves
from benchtrail.analysis.values.value import Value
from benchtrail.errors import CheckFailed, suggest
from benchtrail.runs import labels as label_rules
from benchtrail.runs.identity import LOAD_LABELS

_OF_THE_STORE = ("study", "table")
# These say how a profile was tried or where its figures are kept, and not what was tried.
_NOT_OF_THE_SUBJECT = (*LOAD_LABELS, *_OF_THE_STORE, "file", "trial", "repeat", "machine")

_Labels = Mapping[str, str]
_Names = tuple[str, ...]


def values_for(rows: Sequence[_Labels], heading: str, values: Sequence[Value]) -> list[Value | None]:
    """For each set of labels, the value that belongs to it. None where there is none."""
    # Two tools spell one model differently, so it counts only where a profile alone does not say which is meant.
    has_several_models = _has_several_models(rows) or _has_several_models(list(map(labels_of, values)))
    index = _Index(
        values, ignored=_NOT_OF_THE_SUBJECT if has_several_models else (*_NOT_OF_THE_SUBJECT, "model")
    )
    found = [_belonging_to(row, heading, index) for row in rows]
    if all(value is None for value in found):
        profiles = [labels_of(value).get("profile", "none") for value in values]
        raise CheckFailed(
            f'No value of "{heading}" has the profile and the other labels of a row.',
            "Import both with the same --label profile=NAME. "
            + suggest(rows[0].get("profile", "none"), list(dict.fromkeys(profiles))),
        )
    return found


def labels_of(value: Value) -> dict[str, str]:
    """Those of the first run that it was computed from."""
    return next((leaf["labels"] for leaf in leaves(value.formula) if "labels" in leaf), {})


def _has_several_models(label_sets: Sequence[_Labels]) -> bool:
    """Under any one profile."""
    pairs = {(labels.get("profile"), labels["model"]) for labels in label_sets if "model" in labels}
    return len(pairs) > len({profile for profile, _ in pairs})


def _belonging_to(row: _Labels, heading: str, index: _Index) -> Value | None:
    fitting = index.fitting(row)
    count = sum(map(len, fitting))
    if count <= 1:
        return fitting[0][0] if fitting else None
    # Speeds at several loads may each go beside the row at the same one.
    alike = index.fitting(row, also=LOAD_LABELS)
    if sum(map(len, alike)) == 1:
        return alike[0][0]
    label_sets: list[_Labels] = [labels_of(value) for group in fitting for value in group]
    names = " or ".join(f"{name}=" for name in label_rules.varying_names(label_sets))
    owner = f"profile {row['profile']}" if "profile" in row else f"run with {label_rules.describe(row)}"
    raise CheckFailed(
        f'{count} values of "{heading}" belong to the {owner}, and one is needed.',
        f"Narrow their runs with {names or 'a label'}.",
    )


class _Index:
    def __init__(self, values: Sequence[Value], ignored: _Names) -> None:
        self._ignored = ignored
        self._by_their_names: dict[_Names, list[Value]] = {}
        for value in values:
            self._by_their_names.setdefault(tuple(labels_of(value)), []).append(value)
        self._tables: dict[tuple[_Names, _Names], dict[tuple[str | None, ...], list[Value]]] = {}

    def fitting(self, row: _Labels, also: _Names = ()) -> list[list[Value]]:
        """Groups of the values that agree with the row in what was tried, and in the labels `also`."""
        groups = []
        for their_names in self._by_their_names:
            if deciding := _deciding_names(row, their_names, self._ignored):
                names = (*deciding, *also)
                groups.append(self._table(their_names, names).get(tuple(map(row.get, names)), []))
        return [group for group in groups if group]

    def _table(self, their_names: _Names, names: _Names) -> dict[tuple[str | None, ...], list[Value]]:
        if (their_names, names) not in self._tables:
            table = self._tables[their_names, names] = {}
            for value in self._by_their_names[their_names]:
                table.setdefault(tuple(map(labels_of(value).get, names)), []).append(value)
        return self._tables[their_names, names]


def _deciding_names(row: _Labels, their_names: _Names, ignored: _Names) -> _Names:
    """Tables need not have profiles. Where neither side has one, all the labels that they share decide."""
    shared = [name for name in row if name in their_names]
    if "profile" in shared:
        return tuple(name for name in shared if name not in ignored)
    if "profile" in row or "profile" in their_names:
        return ()
    return tuple(name for name in shared if name not in _OF_THE_STORE)
