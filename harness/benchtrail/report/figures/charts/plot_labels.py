"""What is written beside each point of a plot: some of its run's labels, or a value."""

from __future__ import annotations

from benchtrail.analysis import metrics
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring.context import Context
from benchtrail.report.figures import coordinates, series, svg
from benchtrail.report.figures.charts.plot_marks import Label
from benchtrail.report.figures.charts.plot_points import LabelOption, Point, Points
from benchtrail.report.figures.coordinates import Coordinate
from benchtrail.report.figures.figure import NamedValue
from benchtrail.runs import Run, frames


class PointLabels:
    def __init__(self, points: Points, asked_for: LabelOption) -> None:
        """True asks for each point's y."""
        self._points = points
        self._shows_y = asked_for is True or asked_for == points.options.y
        self.names: list[str] = []
        """Of labels, or of columns of text."""
        self.metric = ""
        """One that is not on the y axis."""
        self.values: dict[Run, Coordinate] = {}
        if asked_for and not self._shows_y:
            self._read(coordinates.names_in("label", asked_for))

    def _read(self, names: list[str]) -> None:
        runs = self._points.runs
        texts = {*runs.label_names, *(note for run in runs for note in run.notes)}
        others = [name for name in names if name not in texts]
        for name in others:
            runs.check_name(frames.name_and_unit(name)[0])
        if not others:
            self.names = names
        elif len(names) == 1:
            self.metric = names[0]
            self.values = dict(zip(runs, coordinates.of_values(runs, self.metric), strict=True))
        else:
            raise CheckFailed(
                f'label= has the metric "{others[0]}" beside other names.', "Give one metric, or only labels."
            )

    @property
    def notes(self) -> list[str]:
        """Says what the labels are, where they are bare numbers."""
        if self.metric:
            return [f"Beside each point: {series.title_of(self.metric)}."]
        if len(self.names) == 1 and any(self._text(point.run)[:1].isdigit() for point in self._points.drawn):
            return [f"Beside each point: {metrics.mid_sentence(metrics.words(self.names[0]))}."]
        return []

    def of(self, context: Context, point: Point, index: int, named: list[NamedValue]) -> Label | None:
        """`named` are the figure's points, and `index` is this one's. Another metric's value is added to them."""
        if self.names:
            text = self._text(point.run)
            return Label(text, svg.point(index)) if text else None
        if self._shows_y:
            value = point.y.value.bare
        elif self.metric and self.values[point.run].number is not None:
            value = self.values[point.run].value
            named.append(NamedValue(series.joined(named[index].name, series.title_of(self.metric)), value))
            index = len(named) - 1
        else:
            return None
        context.trail.register(value)
        return Label(value.text, svg.printed_point(index, value.require()), is_value=True)

    def _text(self, run: Run) -> str:
        if len(self.names) == 1:
            return str(run.labels.get(self.names[0]) or run.notes.get(self.names[0], ""))
        return str(
            series.joined(*(run.notes.get(name) or series.name_of(run, [name]) for name in self.names))
        )
