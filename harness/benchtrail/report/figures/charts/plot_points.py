"""The runs of a line or a trade-off as points, and which of them the axes have a place for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from benchtrail import doubts
from benchtrail.analysis.values.value import Limit, Value, as_limit, given, in_unit
from benchtrail.doubts import Doubt
from benchtrail.errors import CheckFailed
from benchtrail.report.figures import coordinates, log_axis, series
from benchtrail.report.figures.charts import plot_axes
from benchtrail.report.figures.coordinates import Coordinate
from benchtrail.report.figures.facets import Facet
from benchtrail.report.figures.figure import NamedValue
from benchtrail.runs import Run, Selection
from benchtrail.runs import labels as label_rules
from benchtrail.runs.labels import Text

LabelOption = str | Sequence[str] | bool | None


@dataclass(frozen=True)
class Options:
    """What an author can say of any plot."""

    x: str
    y: str | Sequence[str]
    color: str | None
    label: LabelOption
    facet: Facet
    x_title: str | None
    y_title: str | None
    log_x: log_axis.Setting | None
    log_y: log_axis.Setting
    zero: bool
    rules: Mapping[str, Limit]
    """Horizontal reference lines, by the words beside them."""


@dataclass(frozen=True, eq=False, slots=True)
class Point:
    run: Run
    panel: Text
    series: Text
    x: Coordinate | Text
    y: Coordinate

    @property
    def coordinates(self) -> list[Coordinate]:
        return [self.y] if isinstance(self.x, str) else [self.x, self.y]

    @property
    def is_known(self) -> bool:
        return self.y.number is not None and (isinstance(self.x, str) or self.x.number is not None)

    @property
    def many_failed(self) -> bool:
        return any(each.error_rate is not None for each in self.coordinates)


@dataclass(frozen=True)
class ReferenceLine:
    words: str
    written: Value
    value: Value
    """In the unit of the axis."""


class Points:
    def __init__(
        self, runs: Selection, options: Options, series_labels: list[str], own_labels: list[str]
    ) -> None:
        """`own_labels` tell apart the points of one series, where no axis does."""
        self.runs = runs
        self.options = options
        self.series_labels = series_labels
        self.own_labels = own_labels
        self.all = _points(runs, options, series_labels)
        known = [point for point in self.all if point.is_known]
        if not known:
            raise CheckFailed(
                f"No run has both {options.x} and {options.y}.", "Choose other runs or metrics."
            )
        self.categories = _categories(options.x, self.all)
        self.rules = [_rule(words, limit, known[0].y.value) for words, limit in options.rules.items()]
        self.cautions: list[str] = []
        self.drawn = known
        self.log_x = self._settle_x()
        self.log_y = self._settle_y()

    def x_of(self, point: Point) -> float:
        return self.categories[point.x] if isinstance(point.x, str) else float(point.x)

    def named(self, point: Point) -> NamedValue:
        """With its y; or with its x if that is missing, so that a note can give the reason."""
        x = point.x if isinstance(point.x, str) else point.x.value
        run_name = series.joined(point.panel, point.series, series.name_of(point.run, self.own_labels))
        x_title = series.title_of(self.options.x)
        if isinstance(x, Value) and x.gap:
            return NamedValue(series.joined(run_name, f"{x_title} {x.gap.word}"), x)
        return NamedValue(series.joined(run_name, f"{x_title} {x}"), point.y.value)

    def _settle_x(self) -> bool:
        """Whether the axis is a log one. Leaves out the points that it then has no place for."""
        setting = self.options.log_x
        if self.categories:
            if setting:
                what = f"log_x= has no effect, since {self.options.x} is no quantity."
                doubts.state(Doubt(what, "Leave it out."))
            return False
        if setting is None:
            return plot_axes.keep_doubling(sorted(set(map(self.x_of, self.drawn))))
        if setting:
            names = [self.named(point).name for point in self.drawn if self.x_of(point) <= 0]
            self.drawn = [point for point in self.drawn if self.x_of(point) > 0]
            # Unless the author expects it, a zero here is refused.
            goes_on = bool(self.drawn) and setting == "positive"
            self.cautions += log_axis.left_out(names, "log_x", setting, any_drawn=goes_on)
        return bool(setting)

    def _settle_y(self) -> bool:
        setting = self.options.log_y
        if not setting:
            return False
        above_zero = [point for point in self.drawn if float(point.y) > 0]
        if not above_zero:
            doubts.state(
                Doubt("No value is above zero, so the axis cannot be a log one.", "Leave log_y= out.")
            )
            return False
        names = [self.named(point).name for point in self.drawn if float(point.y) <= 0]
        names += [f"the rule at {rule.written.text}" for rule in self.rules if rule.value.require() <= 0]
        self.drawn = above_zero
        self.cautions += log_axis.left_out(names, "log_y", setting, any_drawn=True)
        return True


def check(runs: Selection, options: Options) -> None:
    coordinates.name_in("x", options.x)
    coordinates.names_in("y", options.y)
    if options.color:
        series.check_label(runs, options.color)
    options.facet.check(runs)
    if not isinstance(options.rules, Mapping):
        raise CheckFailed("rules= takes words for each limit.", 'Write rules={"target": "1 s"}.')


def _points(runs: Selection, options: Options, series_labels: list[str]) -> list[Point]:
    names = coordinates.names_in("y", options.y)
    xs = _xs(runs, options.x)
    panels = options.facet.of_each(runs)
    points: list[Point] = []
    for name, ys in zip(names, coordinates.on_one_axis(runs, names), strict=True):
        metric_title = series.title_of(name) if len(names) > 1 else ""
        points += map(Point, runs, panels, series.names_of(runs, series_labels, metric_title), xs, ys)
    return points


def _xs(runs: Selection, x: str) -> Sequence[Coordinate | Text]:
    if label_rules.are_numbers(x, [run.labels.get(x) for run in runs]):
        return coordinates.of_values(runs, x)
    return [run.labels.get(x, Text("none")) for run in runs]


def _categories(x: str, points: list[Point]) -> dict[str, int]:
    """Their places from left to right. A category keeps its place where nothing is drawn."""
    names = list(dict.fromkeys(str(point.x) for point in points if isinstance(point.x, str)))
    if label_rules.are_versions(x, names):
        names.sort(key=label_rules.sort_key(x, names))
    return {name: place for place, name in enumerate(names)}


def _rule(words: str, limit: Limit, first_y: Value) -> ReferenceLine:
    # This refuses a limit of another kind, and doubts one without a unit.
    first_y.in_my_unit(limit)
    value = as_limit(limit)
    if not isinstance(limit, Value):
        value = given(value.require(), value.unit or first_y.unit, "a reference line")
    return ReferenceLine(words, value, in_unit(value, first_y.unit))
