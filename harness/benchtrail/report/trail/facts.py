"""What is known of a value beyond its number. It depends on what stands behind it: samples, or somebody's figure."""

from __future__ import annotations

import math
from typing import Literal

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display
from benchtrail.analysis.readers.readings import WrittenNumber
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.values.value import Value
from benchtrail.report.trail.explain import Step
from benchtrail.report.trail.sentences import listed

Basis = Literal["records", "tables", "both", "nothing"]
_MOST_COUNTS = 4


def of(step: Step) -> dict[str, str]:
    """By a heading for each."""
    value = step.value
    facts = {}
    if samples := sample_count(step):
        facts["Samples"] = samples
    if value.interval:
        facts[f"95 % interval, {value.interval.scope_text}"] = value.interval_text
    elif samples and not value.span and not step.is_a_verdict:
        facts["95 % interval"] = "none can be given"
    if value.span:
        facts |= _of_span(value, *value.span)
    elif not _is_shown_whole(step):
        facts["Unrounded"] = display.with_unit(_spelled(value.require()), value.unit)
    return facts | _of_quotation(step.unconverted)


def sample_count(step: Step) -> str:
    """Empty where nobody has said how many samples stand behind one of its figures."""
    measured = {leaf.value.id: leaf for leaf in step.leaves() if not leaf.value.exact}
    counts = [_count(leaf) for leaf in measured.values()]
    known = [count for count in counts if count]
    if step.value.exact or not known or len(known) < len(counts):
        return ""
    if len(known) > 1 and len(set(known)) == 1:
        return f"{known[0]:,} in each"
    if len(known) > _MOST_COUNTS:
        return f"at least {min(known):,} in each"
    return listed([f"{count:,}" for count in known])


def basis(step: Step) -> Basis:
    """What computing it again can check: raw records, or only that a table is quoted correctly."""
    are_tables = {isinstance(source, TableRun) for leaf in step.leaves() for source in leaf.sources}
    if len(are_tables) > 1:
        return "both"
    if not are_tables:
        return "nothing"
    return "tables" if True in are_tables else "records"


def _is_shown_whole(step: Step) -> bool:
    """A quoted figure or a setting has no digits but those it was written with, unless the page rounds it."""
    value = step.value
    is_written = value.exact or step.is_a_verdict or _is_quoted(step.unconverted)
    return is_written and round(value.require(), value.places) == value.number


def _count(leaf: Step) -> int | None:
    """A lone figure counts as one sample where it is pooled, but may be the mean of thousands."""
    if leaf.value.count == 1 and _is_quoted(leaf):
        return None
    return leaf.value.count


def _is_quoted(leaf: Step) -> bool:
    """Whether it is one cell, as somebody wrote it."""
    if leaf.op != "metric" or len(leaf.sources) != 1:
        return False
    name = leaf.value.formula["name"]
    (source,) = leaf.sources
    metric, _ = metrics.split(name)
    return any(isinstance(source.reading(each), WrittenNumber) for each in (name, metric))


def _of_span(value: Value, low: float, high: float) -> dict[str, str]:
    if math.isinf(high):
        return {"A bound, not one number": display.with_unit(f"at least {_spelled(low)}", value.unit)}
    if math.isinf(low):
        return {"A bound, not one number": display.with_unit(f"at most {_spelled(high)}", value.unit)}
    return {"A range, not one number": display.with_unit(f"{_spelled(low)} to {_spelled(high)}", value.unit)}


def _spelled(number: float) -> str:
    """Twelve digits, since the rest is the noise of binary fractions."""
    return f"{number:.12g}".replace("-", "−")


def _of_quotation(leaf: Step) -> dict[str, str]:
    if not _is_quoted(leaf):
        return {}
    place = "a cell of a table" if isinstance(leaf.sources[0], TableRun) else "another tool’s results"
    if leaf.value.approximate:
        place += ", where it is approximate"
    if _count(leaf) is None:
        place += "; the number of samples is not given"
    return {"Quoted from": place}
