"""The one place where readings become values: repeats are pooled, statistics taken, percentiles withheld."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display, units
from benchtrail.analysis.readers import spill
from benchtrail.analysis.readers.readings import (
    Gap,
    Missing,
    Reading,
    Samples,
    Source,
    TooFew,
    Total,
    WrittenNumber,
)
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.records.paths import fact_at
from benchtrail.analysis.records.provenance import weakest, worst
from benchtrail.analysis.statistics import intervals, stats
from benchtrail.analysis.statistics.intervals import Interval
from benchtrail.analysis.values import failed_requests, row_means, standard_errors
from benchtrail.analysis.values.formula import STATISTICS, Formula
from benchtrail.analysis.values.repeat_readings import as_samples, each_repeat, take
from benchtrail.analysis.values.value import Value, altered, common_method
from benchtrail.errors import CheckFailed


def metric_value(formula: Formula, runs: Sequence[Source]) -> Value:
    """The value of a `metric` leaf, over one run or several repeats of it."""
    name = formula["name"]
    metric, statistic = metrics.split(name)
    known = metrics.lookup(metric)
    unit = "" if statistic == "n" else known.unit
    blank = altered(_blank(formula, runs), unit=unit, digits=known.digits)
    has_error = statistic in ("", "mean") and standard_errors.are_stated(metric, runs)
    # Such a figure is an estimate of one number, so its repeats are averaged and are no distribution.
    result = _of_readings(blank, metrics.join(metric, "mean") if has_error else name, runs)
    if statistic not in ("n", "stdev", metrics.STDERR, "min", "max"):
        result = altered(result, repeats=each_repeat(result, runs))
    if has_error:
        result = standard_errors.with_interval(result, metric, runs)
    if statistic in ("", "mean") and _averages_rows(name, runs):
        result = row_means.noted(result)
    if statistic != "n" and failed_requests.is_affected(metric, result.unit):
        result = failed_requests.with_failures(result, metric, _error_rate(formula, runs))
    if statistic in ("n", "stdev", metrics.STDERR) or not units.convertible(result.unit, known.unit):
        return result
    return altered(result, better=known.better)


def _averages_rows(name: str, runs: Sequence[Source]) -> bool:
    """The count of a lone figure, or of a published mean, is that of somebody's samples and not of rows."""
    rows = [run for run in runs if isinstance(run, TableRun)]
    metric, statistic = metrics.split(name)
    if statistic and any(run.cells.get(name) for run in rows):
        return False
    return sum(len(run.cells.get(metric, ())) for run in rows) > 1


def _error_rate(formula: Formula, runs: Sequence[Source]) -> Value | None:
    """Of the runs that a leaf reads; None if none of their requests is known to have failed."""
    readings = [run.reading(name) for run in runs for name in ("errors", "error_rate")]
    if all(reading is None or (isinstance(reading, Total) and not reading.amount) for reading in readings):
        return None
    return failed_requests.error_rate(lambda name: metric_value({**formula, "name": name}, runs))


def _of_readings(blank: Value, name: str, runs: Sequence[Source]) -> Value:
    """A statistic that was written down comes before one that is computed."""
    metric, statistic = metrics.split(name)
    if not statistic:
        return _pooled(blank, name, [run.reading(metric) for run in runs])
    written = [run.reading(name) for run in runs]
    if any(isinstance(reading, WrittenNumber) for reading in written):
        return _published(blank, name, written)
    if statistic == metrics.STDERR:
        return _pooled(blank, name, written)
    readings = [run.reading(metric) for run in runs]
    # One figure beside an empty "max" cell says nothing of the maximum.
    left_empty = any(written) and all(isinstance(reading, WrittenNumber) for reading in readings)
    if left_empty or not any(readings):
        return _pooled(blank, name, written)
    return _pooled(blank, name, readings)


def stated_value(formula: Formula, runs: Sequence[Source]) -> Value:
    """The value of a `label` or `fact` leaf: a number that describes the run."""
    name = formula["name"]
    stated = runs[0].labels.get(name) if formula["op"] == "label" else fact_at(runs[0].facts, name)
    try:
        number = float(str(stated))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise CheckFailed(f'"{name}" is {stated!r}, which is not a number.')
    decimals = display.decimals_in(str(stated))
    return altered(
        _blank(formula, runs),
        number=number,
        unit=units.normal(formula.get("unit", "")),
        decimals=None if decimals > 6 else decimals,
        exact=True,
        status="ok",
    )


def pooled_samples(runs: Sequence[Source], metric: str) -> Sequence[float]:
    """Every sample of a metric, sorted."""
    samples = (as_samples(run.reading(metric)) for run in runs)
    return _merged([reading for reading in samples if reading])


def _merged(repeats: list[Samples]) -> Sequence[float]:
    return spill.merged([repeat.ordered for repeat in repeats])


def _blank(formula: Formula, runs: Sequence[Source]) -> Value:
    origin, status = weakest([run.origin for run in runs]), worst([run.status for run in runs])
    return Value(None, "", formula, origin, status=status)


def _pooled(blank: Value, name: str, readings: list[Reading | None]) -> Value:
    _, statistic = metrics.split(name)
    first = readings[0]
    if len(readings) == 1 and isinstance(first, WrittenNumber) and statistic in ("", "mean", "min", "max"):
        return _from_figure(blank, first)
    totals = [reading for reading in readings if isinstance(reading, Total)]
    if len(totals) == len(readings):
        return _from_totals(blank, name, totals)
    repeats = [samples for samples in map(as_samples, readings) if samples]
    if repeats and not totals:
        return _from_samples(blank, name, repeats)
    gaps = [reading for reading in readings if isinstance(reading, Gap)]
    gap = gaps[0] if gaps else Gap(Missing.NOT_RECORDED, "none was recorded")
    return replace(blank, count=0, gap=replace(gap, reason=f"There is no {name}: {gap.reason}."))


def _from_figure(blank: Value, figure: WrittenNumber) -> Value:
    whole = figure.decimals is None and not figure.unit and figure.number.is_integer()
    return altered(
        blank,
        number=figure.number,
        unit=figure.unit,
        count=figure.count,
        span=figure.span,
        approximate=figure.approximate,
        decimals=0 if whole else figure.decimals,
    )


def _published(blank: Value, name: str, readings: list[Reading | None]) -> Value:
    figure = readings[0]
    if len(readings) > 1 or not isinstance(figure, WrittenNumber):
        reason = f"{name} was written down for each repeat, and statistics cannot be pooled without samples."
        written = [reading for reading in readings if isinstance(reading, WrittenNumber)]
        remedy = "Select one with repeat=, or compare two runs with change(…) or verdicts(…)."
        return replace(blank, unit=written[0].unit, gap=Gap(Missing.PER_REPEAT, reason, remedy))
    value = _from_figure(blank, figure)
    gap = None if figure.count is None else _withheld(name, figure.count)
    return replace(value, number=None, span=None, gap=gap) if gap else value


def _withheld(name: str, count: int) -> Gap | None:
    _, statistic = metrics.split(name)
    needed = stats.samples_needed(float(statistic[1:])) if statistic.startswith("p") else 0
    if count >= needed:
        return None
    reason = f"{name} is withheld: it needs {needed} samples and has {count}."
    remedy = "Measure more samples, or use the mean or the maximum. A table shows why the cell is empty."
    return Gap(Missing.WITHHELD, reason, remedy, TooFew(statistic, needed, count))


def _from_totals(blank: Value, name: str, totals: list[Total]) -> Value:
    metric, statistic = metrics.split(name)
    amount = math.fsum(total.amount for total in totals)
    value = replace(
        blank,
        unit=totals[0].unit,
        count=sum(total.count for total in totals),
        approximate=any(total.approximate for total in totals),
        method=common_method([total.method for total in totals]),
        notes=tuple(dict.fromkeys(total.note for total in totals if total.note)),
    )
    if statistic == "n":
        return replace(value, number=value.count, unit="", decimals=0, exact=True, approximate=False)
    if statistic:
        reason = f"{metric} is a single value, and has no {statistic}."
        raise CheckFailed(reason, f"Write {metric} alone.")
    rates = [total.amount / total.per for total in totals if total.per]
    if not rates:
        return replace(value, number=amount, decimals=None if value.unit else 0)
    number = amount / math.fsum(total.per or 0 for total in totals)
    interval = _across_repeats(number, rates)
    if interval and value.unit == units.PERCENT:
        # No failure in any repeat is no proof that the true share is exactly zero.
        interval = replace(interval, high=min(interval.high, 100.0)) if len(set(rates)) > 1 else None
    return replace(value, number=number, interval=interval)


def _from_samples(blank: Value, name: str, repeats: list[Samples]) -> Value:
    metric, statistic = metrics.split(name)
    ordered = _merged(repeats)
    value = replace(
        blank,
        unit=repeats[0].unit,
        count=len(ordered),
        approximate=any(repeat.approximate for repeat in repeats),
        notes=tuple(dict.fromkeys(repeat.note for repeat in repeats if repeat.note)),
    )
    if statistic == "n":
        return replace(value, number=len(ordered), unit="", decimals=0, exact=True, approximate=False)
    if not statistic and len(ordered) > 1 and metrics.lookup(metric).kind == "distribution":
        reason = f"{metric} is a distribution of {len(ordered)} samples, not one number."
        return replace(
            value, gap=Gap(Missing.PICK_A_STATISTIC, reason, f"Write {metric}.p50 or {metric}.mean.")
        )
    if withheld := _withheld(name, len(ordered)):
        return replace(value, gap=withheld)
    if statistic == "stdev":
        if len(ordered) < 2:
            return replace(value, gap=Gap(Missing.ONE_SAMPLE, f"{name} needs two samples."))
        return replace(value, number=stats.stdev(ordered))
    if statistic in ("min", "max"):
        value = replace(value, number=ordered[0 if statistic == "min" else -1])
    else:
        value = _estimate(value, statistic, ordered, repeats)
    counted = value.unit in ("", "tok") and value.require() % 1 == 0
    return replace(value, decimals=0) if counted else value


def _estimate(value: Value, statistic: str, ordered: Sequence[float], repeats: list[Samples]) -> Value:
    """A mean or a percentile, with its interval."""
    percent = float(statistic[1:]) if statistic.startswith("p") else None
    number = take(ordered, statistic)
    interval = None
    if len(repeats) > 1:
        each = [take(repeat.ordered, statistic) for repeat in repeats]
        if percent and value.formula.get("statistics") == STATISTICS:
            interval = intervals.tail_interval(ordered, percent, each)
        else:
            interval = _across_repeats(number, each)
    elif repeats[0].independent and len(ordered) > 1:
        if percent is None:
            interval = _around(number, intervals.mean_margin(ordered), ordered[0] >= 0)
        elif ends := intervals.percentile_interval(ordered, percent):
            interval = Interval(*ends, "run")
    return replace(value, number=number, interval=interval)


def _across_repeats(number: float, each: list[float]) -> Interval | None:
    if len(each) < 2:
        return None
    return replace(_around(number, intervals.mean_margin(each), min(each) >= 0), scope="repeats")


def _around(number: float, margin: float, never_negative: bool) -> Interval:
    return Interval(max(number - margin, 0.0) if never_negative else number - margin, number + margin, "run")
