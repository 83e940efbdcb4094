"""A forest plot: each change of a comparison with its interval, against zero and the margin."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from benchtrail.analysis import metrics
from benchtrail.analysis.statistics import verdicts
from benchtrail.analysis.statistics.contrasts import Design
from benchtrail.report.authoring.grid import Column
from benchtrail.report.figures import series
from benchtrail.report.figures.charts import forest_drawing
from benchtrail.report.figures.charts.forest_drawing import Line
from benchtrail.report.figures.figure import Figure, NamedValue, whisker
from benchtrail.runs.labels import Text
from benchtrail.runs.queries.changes import Change
from benchtrail.runs.queries.comparison import Comparison, Row

_DOTS = {
    Design.PAIRED: "Repeats are paired by round, and a small dot is the change in one round.",
    Design.UNPAIRED: "Small dots: each repeat against the baseline's average.",
}


def make_figure(comparison: Comparison) -> Figure | None:
    """None if nothing could be compared."""
    lines = list(_lines(comparison))
    if not lines:
        return None
    points = [NamedValue(f"{line.name}, {line.metric}", line.change) for line in lines]
    decided = [
        f"{point.name}: {line.verdict}" for point, line in zip(points, lines, strict=True) if line.verdict
    ]
    return Figure(
        title=f"Change from {comparison.baseline}",
        description=f"Forest plot. {'; '.join(decided) or 'No change earns a verdict'}.",
        draw=lambda width: forest_drawing.draw(lines, width),
        columns=[Column(Text("Name")), Column(Text("Metric")), Column(Text("Change"))],
        rows=[[Text(line.name), Text(line.metric), replace(line.change, better="")] for line in lines],
        points=points,
        notes=_notes(comparison.changes, lines),
        csv_rows=_csv_rows(lines),
    )


def _lines(comparison: Comparison) -> Iterator[Line]:
    for metric in comparison.metrics:
        for row in comparison.rows:
            for change in row.changes:
                if change.metric == metric and not change.percent.missing:
                    yield _line(_name(row, comparison), metrics.title(metric), change)


def _name(row: Row, comparison: Comparison) -> str:
    compared = [each.load for each in comparison.rows if each.changes]
    varying = [name for name in row.load if any(load.get(name) != row.load[name] for load in compared)]
    return series.joined(row.name, series.name_of(row.run, varying)) if varying else row.name


def _line(name: str, metric: str, change: Change) -> Line:
    contrast = change.percent.contrast
    rounds = (
        [contrast.percent(each) for each in contrast.each] if contrast and contrast.design in _DOTS else []
    )
    is_open = change.verdict in (verdicts.UNCHANGED, verdicts.UNDECIDED)
    verdict = "" if is_open else change.verdict
    return Line(name, metric, change.percent, rounds, change.margin, verdict, change.provisional)


def _notes(changes: list[Change], lines: list[Line]) -> list[str]:
    designs = {change.percent.contrast.design for change in changes if change.percent.contrast}
    notes = [words for design, words in _DOTS.items() if design in designs]
    notes.append("The shaded band is the margin.")
    if any(change.ruling.could_be_chance for change in changes):
        notes.append("A grey interval beyond it may be chance, among so many.")
    if forest_drawing.cuts_an_interval(lines):
        notes.append("An arrow marks an interval that goes on past the edge.")
    if any(line.provisional for line in lines):
        notes.append("A hollow mark is provisional.")
    return notes


def _csv_rows(lines: list[Line]) -> Iterator[list[object]]:
    yield ["name", "metric", "round", "change [%]", "change low [%]", "change high [%]", "origin"]
    for line in lines:
        ends = whisker(line.change)
        origin = line.change.origin
        yield [line.name, line.metric, "all", line.change.number, ends.get("low"), ends.get("high"), origin]
        for number, percent in enumerate(line.rounds, 1):
            yield [line.name, line.metric, number, percent, None, None, origin]
