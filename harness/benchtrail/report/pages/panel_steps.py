"""The steps of formulas as the panel reads them. What many have in common is kept once, and named by its index."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display, scales, units
from benchtrail.analysis.readers import recorded
from benchtrail.analysis.readers.readings import WrittenNumber
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.formula import Formula
from benchtrail.report.pages import histogram, row_views
from benchtrail.report.pages.panel_sources import PanelSources
from benchtrail.report.trail.explain import Step
from benchtrail.report.trail.page_trail import encode
from benchtrail.report.trail.places import Finder, Place
from benchtrail.runs import Store

_MOST_ROWS = 12


class Distinct:
    """A list that holds each item once."""

    def __init__(self) -> None:
        self.items: list[object] = []
        self._indexes: dict[str, int] = {}

    def index(self, item: object) -> int:
        index = self._indexes.setdefault(encode(item), len(self.items))
        if index == len(self.items):
            self.items.append(item)
        return index


class PanelSteps:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._sources = PanelSources(store)
        self._definitions: dict[str, str] = {}
        self._selections = Distinct()
        self._views = Distinct()
        self._places = Distinct()
        self._distributions: list[Json] = []
        self._distribution_index: dict[tuple[Finder, str], int] = {}
        self._finders: dict[tuple[object, ...], Finder] = {}

    @property
    def shared(self) -> Json:
        """What the indexes stand for."""
        return {
            "sources": self._sources.by_path,
            "definitions": self._definitions,
            "selections": self._selections.items,
            "views": self._views.items,
            "places": self._places.items,
            "distributions": self._distributions,
        }

    def formula(self, formula: Formula) -> Formula:
        """With an index in place of the labels and the runs of each leaf."""
        if "args" in formula:
            return {**formula, "args": [self.formula(argument) for argument in formula["args"]]}
        if "sources" not in formula:
            return formula
        return {"op": formula["op"], "name": formula["name"], "of": self._selection(formula)}

    def step(self, step: Step, shown_in: str | None = None) -> Json:
        """`shown_in` is the unit that a step above has converted it to."""
        node: Json = {"result": step.result, "words": step.words}
        unit = step.value.unit if shown_in is None else shown_in
        if step.converts_a_metric:
            node["converts"] = True
        if step.children:
            children = [self.step(child, unit if step.op == "to" else None) for child in step.children]
            return node | {"children": children}
        if not step.sources:
            return node
        node["of"] = self._selection(step.value.formula)
        for source in step.sources:
            self._sources.add(source.path)
        giving = []
        if step.op == "metric":
            giving = self._finder(step).giving(step)
            node |= self._metric(step, unit, giving)
        if isinstance(step.sources[0], TableRun):
            node |= self._cells(step, unit, giving)
        return node

    def _selection(self, leaf: Formula) -> int:
        # As text, since JavaScript would read 2.0 as 2, and the id of the formula would change.
        return self._selections.index(encode({key: leaf[key] for key in leaf if key not in ("op", "name")}))

    def _finder(self, step: Step) -> Finder:
        metric, _ = metrics.split(step.value.formula["name"])
        key = (metric, *map(id, step.sources))
        if key not in self._finders:
            self._finders[key] = Finder(step.sources, metric)
        return self._finders[key]

    def _metric(self, step: Step, unit: str, giving: list[Place]) -> Json:
        value = step.value
        metric, statistic = metrics.split(value.formula["name"])
        node: Json = {}
        if step.definition:
            node["metric"] = metric
            self._definitions[metric] = step.definition
        if view := row_views.view_of(step.sources, value.formula["name"], unit):
            node["view"] = self._view(step, view)
        if giving:
            node["giving"] = [self._place(step, place, unit) for place in giving]
        is_in_its_distribution = statistic not in ("n", "stdev", metrics.STDERR) and not value.missing
        if is_in_its_distribution and (value.count or 0) > 1 and len(self._finder(step).ordered) > 1:
            node["marked"] = {"in": self._distribution(step, unit), "at": _short(value.require())}
            if value.interval:
                node["marked"]["interval"] = [_short(value.interval.low), _short(value.interval.high)]
        return node

    def _view(self, step: Step, view: row_views.View) -> int:
        if view.file == recorded.TELEMETRY:
            for source in step.sources:
                self._sources.add_window(source.path)
        columns = [_without_defaults(column) for column in view.columns]
        return self._views.index(_without_defaults(view) | {"columns": columns})

    def _place(self, step: Step, place: Place, unit: str) -> int:
        """Its words, which of the leaf's sources it is in, and its row."""
        source = step.value.formula["sources"].index(place.source.path)
        row = place.row.cells or place.row.index
        return self._places.index([place.describe(step.value.unit, unit), source, row])

    def _distribution(self, step: Step, unit: str) -> int:
        finder = self._finder(step)
        if (finder, unit) not in self._distribution_index:
            self._distribution_index[finder, unit] = len(self._distributions)
            extremes = [self._place(step, place, unit) for place in finder.at([0, -1])]
            drawn = histogram.describe(finder.ordered, step.value.unit)
            self._distributions.append(drawn | {"extremes": extremes})
        return self._distribution_index[finder, unit]

    def _cells(self, step: Step, unit: str, giving: list[Place]) -> Json:
        """Which cells of the first table were read. Those that give a statistic are always among them."""
        path = step.sources[0].path
        runs = [run for run in step.sources if isinstance(run, TableRun) and run.path == path]
        every_line = [line for run in runs for line in run.lines]
        deciding = [place.row.index for place in giving if place.source.path == path and place.row.index]
        lines = list(dict.fromkeys([*deciding, *every_line[:_MOST_ROWS]]))
        self._sources.add_lines(path, lines)
        node: Json = {"lines": lines}
        if len(every_line) > len(lines):
            node["more"] = len(every_line) - len(lines)
        name = step.value.formula["name"]
        if step.op == "metric":
            name = row_views.column_read(runs[0], name)
        for index, column in enumerate(self._store.table(path).columns):
            if column.name == name:
                node["column"] = index
                if column.is_metric:
                    node |= _figures(runs, name, lines, unit if unit != column.unit else "")
        return node


def _figures(runs: list[TableRun], name: str, lines: list[int], other_unit: str) -> Json:
    """Which lines have no figure, and what the others are in the value's unit where the column has another."""
    figures: dict[int, WrittenNumber] = {}
    for run in runs:
        figures.update(zip(run.lines_of(name), run.cells[name], strict=True))
    node: Json = {}
    if empty := [line for line in lines if line not in figures]:
        node["empty"] = empty
    for line in lines:
        figure = figures.get(line)
        if figure and other_unit and not figure.span and units.convertible(figure.unit, other_unit):
            number = scales.converted(figure.number, figure.unit, other_unit)
            node.setdefault("converted", {})[line] = display.with_unit(f"{number:,.7g}", other_unit)
    return node


def _without_defaults(record: Any) -> Json:
    items = ((each, getattr(record, each.name)) for each in fields(record))
    return {each.name: item for each, item in items if item != each.default}


def _short(number: float) -> float:
    """Enough to draw it by."""
    return display.plain(float(f"{number:.9g}"))
