"""Follows every series of a study, and finds what changed."""

from __future__ import annotations

from itertools import pairwise

from benchtrail.analysis.readers.tables.declarations import Terms
from benchtrail.analysis.statistics import verdicts
from benchtrail.errors import CheckFailed
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.history import endings
from benchtrail.runs.history.level_search import find_levels
from benchtrail.runs.history.points import TrackReader, runs_of
from benchtrail.runs.history.query import Query
from benchtrail.runs.history.series import History, Point, Series, Step
from benchtrail.runs.history.tracks import timeline_of
from benchtrail.runs.queries.differences import differences
from benchtrail.runs.queries.directions import GoodDirections
from benchtrail.runs.run import Run
from benchtrail.runs.selection import Selection
from benchtrail.runs.store import Store


def follow(store: Store, query: Query) -> History:
    study = store.study(query.study).check()
    store.tables_asked_for.update(study.tables_by_path)
    timeline = timeline_of(study, query)
    readers = [TrackReader(track) for track in timeline.tracks]
    samples = Selection(run for reader in readers for run in reader.samples)
    study.state_doubts(run.sources[0] for run in samples)

    found = _read_series(readers, samples, query)
    directions = GoodDirections(query.better, list(dict.fromkeys(each.metric for each in found)), samples)
    for series, runs in found.items():
        workload = series.labels.get("workload", "")
        terms = study.declarations.terms_of(series.metric, workload).over(query.terms)
        series.better = directions.of(series.metric, *runs)
        series.max_regression = terms.max_regression
        _find_steps(series, terms)

    places = {at: place for place, at in enumerate(timeline.ats)}
    in_order = {scope: sorted(ats, key=places.__getitem__) for scope, ats in timeline.ats_by_scope.items()}
    endings.mark(list(found), in_order)
    return History(
        timeline.by, places, list(found), timeline.commits, timeline.left_out, timeline.point_labels
    )


def _read_series(readers: list[TrackReader], samples: Selection, query: Query) -> dict[Series, list[Run]]:
    """Each with some of its runs."""
    for name in query.metrics:
        samples.check_name(name)
        if name in samples.label_names:
            raise CheckFailed(f'"{name}" is a label.', "Name a metric, such as ttft.p50.")
    is_gate = query.terms.max_regression is not None
    found = {}
    unseen = set(query.metrics)
    for reader in readers:
        names = reader.metric_names(query.metrics, for_a_gate=is_gate)
        for name in dict.fromkeys(names):
            series = reader.series(name)
            if series.points:
                found[series] = reader.samples
                unseen -= {asked for asked, each in zip(query.metrics, names, strict=False) if each == name}
    if unseen or not found:
        wanted = " or ".join(sorted(unseen)) or "a value"
        raise CheckFailed(f"No point of this history has {wanted}.", "Choose other series or metrics.")
    return found


def _find_steps(series: Series, terms: Terms) -> None:
    numbers = [point.number for point in series.points if point.number is not None]
    found = find_levels(numbers, verdicts.margin_within(terms.margin, terms.max_regression))
    series.levels = found.levels
    series.outliers = [series.measured[index] for index in found.outliers]
    for before, after in pairwise(found.levels):
        last, first = series.measured[after.start - 1 : after.start + 1]
        series.steps.append(Step(first, before, after, series.better, _differences(last, first)))


def _differences(before: Point, after: Point) -> list[str]:
    if not isinstance(before.sources[0], StoredRun):
        return []
    found = differences(runs_of(before.sources)[0], runs_of(after.sources)[0])
    return list(dict.fromkeys(difference.words for difference in found))
