"""The `metrics:` of a study file: `wall: {unit: ms, better: lower}`."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import units
from benchtrail.analysis.metrics.metric import Better
from benchtrail.analysis.readers.tables import headings
from benchtrail.analysis.readers.tables.declarations import Declarations
from benchtrail.analysis.readers.tables.tables import Table
from benchtrail.doubts import Doubt
from benchtrail.errors import UserError, suggest
from benchtrail.runs import labels as label_rules

_KEYS = ("unit", "better")
_DIRECTIONS: dict[str, Better] = {"lower": "lower", "higher": "higher"}
_LABELS = (*label_rules.LEADING, *label_rules.TRAILING, "id")
_EXAMPLE = "Write it as metrics: {wall: {unit: ms, better: lower}}."


@dataclass(frozen=True)
class _Entry:
    name: str
    unit: str | None
    better: Better


@dataclass(frozen=True)
class DeclaredMetrics:
    where: str = ""
    entries: list[_Entry] = field(default_factory=list)
    misspelled_key: str = ""

    @property
    def declarations(self) -> Declarations:
        return Declarations(
            units={entry.name: entry.unit or "" for entry in self.entries},
            directions={entry.name: entry.better for entry in self.entries if entry.better},
        )

    def check_units(self, table: Table) -> None:
        """Refuses a heading whose unit cannot be converted to the declared one."""
        entries = {entry.name: entry for entry in self.entries}
        for column in table.columns:
            metric, statistic = metrics.split(column.name)
            if metric not in entries or not column.is_metric or statistic == "n":
                continue
            where = table.sheet.at(table.sheet.header_line)
            declared = entries[metric].unit
            if declared is None and column.declared and metrics.lookup(metric).unit:
                what = f'"{column.name}" has no unit, here or in study.yml.'
                raise UserError(what, f"Give it one, such as {metrics.lookup(metric).unit}.", where)
            if declared is not None and not _are_alike(column.unit or "", declared):
                raise UserError(
                    f'"{column.name}" is in {column.unit or "count"} here, '
                    f"and {self.where} declares it in {declared or 'count'}.",
                    "Correct one of the two, or give the column another name.",
                    where,
                )

    def doubts(self, tables: Sequence[Table], has_runs: bool) -> Iterator[Doubt]:
        """About what was written, and has no effect."""
        if self.misspelled_key:
            what = f'"{self.misspelled_key}" is not a key of a study.'
            yield Doubt(what, 'Did you mean "metrics"? If not, remove it.', self.where)
        known = []
        for table in tables:
            known += [metrics.split(column.name)[0] for column in table.columns if column.is_metric]
        if has_runs:
            known += metrics.METRICS
        for entry in self.entries:
            if entry.name not in known:
                what = f'"{entry.name}" is declared under metrics, and no table or run of the study has it.'
                remedy = f"{suggest(entry.name, known)} If it is yet to be measured, declare it then."
                yield Doubt(what, remedy, self.where)


def read(fields: dict[str, object], where: str) -> DeclaredMetrics:
    """`fields` are those of the whole file."""
    if "metrics" not in fields:
        misspelled = difflib.get_close_matches("metrics", fields, n=1, cutoff=0.8)
        return DeclaredMetrics(where, misspelled_key="".join(misspelled))
    declared = fields["metrics"] or {}
    if not isinstance(declared, dict):
        raise UserError('"metrics" does not give each name its keys.', _EXAMPLE, where)
    entries: dict[str, _Entry] = {}
    for written, keys in declared.items():
        entry = _entry(written, keys or {}, where)
        if entry.name in entries:
            raise UserError(f'"metrics" declares "{entry.name}" twice.', "Remove one.", where)
        entries[entry.name] = entry
    return DeclaredMetrics(where, list(entries.values()))


def _entry(written: str, keys: object, where: str) -> _Entry:
    name = _name(written, where)
    if not isinstance(keys, dict) or not all(isinstance(text, str) for text in keys.values()):
        raise UserError(f'"metrics.{written}" cannot be read.', _EXAMPLE, where)
    texts = {key.lower(): text.strip() for key, text in keys.items()}
    for key in texts:
        if key not in _KEYS:
            raise UserError(f'"{key}" is not a key of "metrics.{written}".', suggest(key, _KEYS), where)
    unit = _unit(texts["unit"], name, where) if "unit" in texts else None
    better = _direction(texts["better"], name, unit, where) if "better" in texts else ""
    return _Entry(name, unit, better)


def _name(written: str, where: str) -> str:
    """Spelled as a heading is."""
    name = headings.metric_name(written)
    if name in _LABELS:
        raise UserError(f'"{written}" is a label, and cannot be a metric.', "Choose another name.", where)
    if not name or "." in name:
        remedy = "Declare the metric alone, as wall for wall.p50; its statistics follow it."
        raise UserError(f'"{written}" is not the name of a metric.', remedy, where)
    return name


def _unit(written: str, name: str, where: str) -> str:
    is_unit = written not in ("", "~", "null") and len(written) <= headings.MAX_UNIT_CHARACTERS
    if not is_unit or written.endswith((".", ",", ";")) or written.lower() == headings.TEXT:
        remedy = "Write a unit such as ms or tok/s, or count for a plain number."
        raise UserError(f'"metrics.{name}.unit" is "{written[:60]}", which is not a unit.', remedy, where)
    return headings.unit_named(written)


def _direction(written: str, name: str, unit: str | None, where: str) -> Better:
    if written.lower() not in _DIRECTIONS:
        raise UserError(f'"metrics.{name}.better" is "{written[:60]}".', "Write lower or higher.", where)
    better = _DIRECTIONS[written.lower()]
    built_in = metrics.lookup(name)
    is_built_in = unit is None or units.convertible(unit, built_in.unit)
    if is_built_in and built_in.better not in ("", better):
        what = f'"{name}" is a built-in metric, of which {built_in.better} is better.'
        raise UserError(what, "Leave better out, or give your own metric another name.", where)
    return better


def _are_alike(first: str, second: str) -> bool:
    """A plain 85 could be 85 % or 8,500 %."""
    return bool(first) == bool(second) and units.convertible(first, second)
