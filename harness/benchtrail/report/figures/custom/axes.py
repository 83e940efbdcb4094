"""Checks what the axes and marks of an author's chart tell the reader, and mends what can be mended."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from benchtrail import doubts
from benchtrail.analysis.records.codec import Json
from benchtrail.analysis.values.formula import metric_name
from benchtrail.analysis.values.value import Value
from benchtrail.doubts import Doubt
from benchtrail.report.authoring import stated_units
from benchtrail.report.figures import load_order, log_axis
from benchtrail.report.figures.custom.tracing import Tracing
from benchtrail.report.figures.custom.views import Encoding, View, escaped, is_relabelled, text_of
from benchtrail.runs import Selection
from benchtrail.runs import labels as label_rules

_AXES = ("x", "y")
_FILLED_MARKS = ("bar", "area")
_JOINING_MARKS = ("line", "trail")
_COUNTS = ("count", "valid", "missing", "distinct", "variance", "variancep", "product")
_LOAD_RANK = "bt_load_rank"


@dataclass(frozen=True)
class TracedView:
    view: View
    tracing: Tracing

    def values_on(self, encoding: Encoding) -> list[Value]:
        """Those whose unit the channel has. None, if it draws something else."""
        if encoding.definition.get("aggregate") in _COUNTS or encoding.definition.get("stack") == "normalize":
            return []
        return [cell.value for cell in self.tracing.cells_in(self.view.columns_behind(encoding.field))]

    @property
    def is_as_given(self) -> bool:
        """Whether each row of its data is drawn, and no other."""
        return not self.view.transforms and not self.view.computes


@dataclass(frozen=True)
class _OnAxis:
    traced: TracedView
    encoding: Encoding

    @property
    def numbers(self) -> list[float]:
        view = self.traced.view
        cells = []
        for column in view.columns_behind(self.encoding.field):
            cells += [row.get(column) for row in view.rows or ()]
        return [cell for cell in cells if isinstance(cell, int | float)]

    def some_values(self, count: int) -> str:
        return f"{count} of the {len(self.numbers)} values of {self.encoding.field}"


def check(views: Sequence[TracedView], runs: Selection) -> list[str]:
    """Gives the cautions for the reader."""
    cautions: list[str] = []
    for traced in views:
        for encoding in traced.view.encodings:
            _order_versions(traced.view, encoding)
        _join_in_load_order(traced, runs)
        cautions += _piled_up(traced)
    for axis in _shared_axes(views):
        _check_stated_units(axis)
        cautions += _mixed_units(axis)
        cautions += _beyond_log_scale(axis)
        cautions += _cut(axis)
    return list(dict.fromkeys(cautions))


def _shared_axes(views: Sequence[TracedView]) -> list[list[_OnAxis]]:
    """Legends too. Layers share a scale and its title, whichever of them sets it."""
    axes: dict[tuple[object, ...], list[_OnAxis]] = {}
    for index, traced in enumerate(views):
        view = traced.view
        for encoding in view.encodings:
            owner = index if encoding.axis in view.own_axes else view.panel
            axes.setdefault((owner, encoding.axis), []).append(_OnAxis(traced, encoding))
    return list(axes.values())


def _values_on(axis: list[_OnAxis]) -> list[Value]:
    values = []
    for each in axis:
        values += each.traced.values_on(each.encoding)
    return values


def _check_stated_units(axis: list[_OnAxis]) -> None:
    if any(is_relabelled(each.encoding) for each in axis):
        return
    for each in axis:
        encoding = each.encoding
        values = each.traced.values_on(encoding) or _values_on(axis)
        guides = [encoding.definition.get(key) or {} for key in ("axis", "legend", "header")]
        for guide in (encoding.definition, *guides):
            stated_units.check_heading(words_of(guide.get("title")), values)
            if str(guide.get("format")).endswith("%") and any(value.unit == "%" for value in values):
                what = f'The format "{guide["format"]}" multiplies {encoding.field} by 100, and it is in % already.'
                doubts.state(Doubt(what, "Leave the % out of the format, and name it in the title."))


def words_of(title: str | list[str] | Json | None) -> str:
    """Of a title in any of the forms that Altair takes."""
    if isinstance(title, dict):
        return f"{words_of(title.get('text'))}, {words_of(title.get('subtitle'))}".strip(", ")
    if isinstance(title, list):
        return " ".join(title)
    return title or ""


def _mixed_units(axis: list[_OnAxis]) -> Iterator[str]:
    first = axis[0]
    view = first.traced.view
    is_split = view.facets or any(view.encoding(channel) for channel in ("row", "column", "facet"))
    if first.encoding.axis not in _AXES or (is_split and first.encoding.axis in view.own_axes):
        return
    if any("filter" in step for each in axis for step in each.traced.view.transforms):
        return
    units = list(dict.fromkeys(value.unit for value in _values_on(axis) if value.unit))
    if len(units) > 1:
        what = f"The {first.encoding.axis} axis mixes {' with '.join(units)}."
        remedy = (
            'Ask for one unit, as in .frame(["ttft.p50 [s]"]), or give each an axis of its own '
            f'with .resolve_scale({first.encoding.axis}="independent").'
        )
        doubts.state(Doubt(what, remedy))
        yield what


def _beyond_log_scale(axis: list[_OnAxis]) -> Iterator[str]:
    """One zero would leave a log scale with nothing on it, so such rows are filtered out."""
    if not any(each.encoding.setting("scale", "type") == "log" for each in axis):
        return
    for each in axis:
        view = each.traced.view
        name = each.encoding.field
        if view.mark["type"] in _FILLED_MARKS and each.encoding.channel in _AXES:
            # A stack begins at zero.
            each.encoding.definition.setdefault("stack", None)
        constant = each.encoding.definition.get("datum")
        if isinstance(constant, int | float) and constant <= 0:
            log_axis.doubt([f"the mark at {constant:g}"], 'Leave it out, or use type="symlog".')
            yield log_axis.caution([f"the mark at {constant:g}"])
        count = sum(number <= 0 for number in each.numbers)
        if not count or each.encoding.definition.get("aggregate"):
            continue
        names = [each.some_values(count)]
        if name not in text_of([step for step in view.transforms if "filter" in step]):
            log_axis.doubt(names, 'Use type="symlog", which shows them, or filter them out of the frame.')
        # A missing value stays, since it breaks a line.
        kept = [{"field": escaped(name), "gt": 0}, {"field": escaped(name), "valid": False}]
        view.node.setdefault("transform", []).append({"filter": {"or": kept}})
        yield log_axis.caution(names)


def _cut(axis: list[_OnAxis]) -> Iterator[str]:
    """Bars that do not start at zero, and points beyond the ends that the author has set."""
    name = axis[0].encoding.axis
    if name not in _AXES:
        return
    quantities = [each for each in axis if each.encoding.is_quantitative]
    if any(_is_a_length(each) for each in quantities) and any(
        _lacks_zero(each.encoding) for each in quantities
    ):
        what = f"The {name} axis does not start at zero, so the lengths of the bars are out of proportion."
        doubts.state(Doubt(what, "Use a linear scale from zero, or draw points with mark_point()."))
        yield what
    for each in quantities:
        low, high = _ends(each.encoding)
        beyond = sum(not low <= number <= high for number in each.numbers)
        if beyond and each.traced.is_as_given:
            yield f"Beyond the ends of the {name} axis: {each.some_values(beyond)}."


def _is_a_length(on_axis: _OnAxis) -> bool:
    """Whether a bar reaches from the foot of this axis to its value."""
    view = on_axis.traced.view
    encoding = on_axis.encoding
    if view.mark["type"] != "bar" or view.encoding(f"{encoding.axis}2") or encoding.definition.get("bin"):
        return False
    across = view.encoding("x" if encoding.axis == "y" else "y")
    # With two quantities, the bars stand upright.
    return encoding.axis == "y" or not across or not across.is_quantitative


def _lacks_zero(encoding: Encoding) -> bool:
    low, _ = _ends(encoding)
    return encoding.setting("scale", "zero") is False or encoding.setting("scale", "type") == "log" or low > 0


def _ends(encoding: Encoding) -> tuple[float, float]:
    domain = encoding.setting("scale", "domain")
    if isinstance(domain, list) and all(isinstance(end, int | float) for end in domain):
        return min(domain), max(domain)
    low = encoding.setting("scale", "domainMin")
    high = encoding.setting("scale", "domainMax")
    return (
        low if isinstance(low, int | float) else float("-inf"),
        high if isinstance(high, int | float) else float("inf"),
    )


def _order_versions(view: View, encoding: Encoding) -> None:
    """Vega-Lite would read 1.10 as 1.1, or sort it before 1.9 as text."""
    if encoding.definition.get("type") == "temporal" or encoding.channel == "text":
        return
    cells = [row.get(encoding.field) for row in view.rows or ()]
    labels = {cell for cell in cells if isinstance(cell, str)}
    if not label_rules.are_versions(encoding.field, labels):
        return
    if encoding.is_quantitative:
        encoding.definition["type"] = "ordinal"
    if encoding.channel != "detail":
        in_order = sorted(labels, key=label_rules.sort_key(encoding.field, labels))
        encoding.definition.setdefault("sort", in_order)


def _join_in_load_order(traced: TracedView, runs: Selection) -> None:
    """Where a line's x is a result, unless the author has set an order."""
    view = traced.view
    x = view.encoding("x")
    if view.mark["type"] not in _JOINING_MARKS or not x or "order" in view.channels or view.computes:
        return
    cells = [cell for cell in traced.tracing.cells_in([x.field]) if cell.name not in runs.label_names]
    along = load_order.label_along(runs, besides=[each.field for each in view.encodings])
    if not cells or not along or not load_order.has_order(runs, along):
        return
    ranks = load_order.ranks(runs, along)
    for cell in cells:
        cell.row[_LOAD_RANK] = ranks[cell.run]
    view.node.setdefault("encoding", {})["order"] = {"field": _LOAD_RANK, "type": "quantitative"}


def _is_one_metric_of_speed(values: list[Value]) -> bool:
    names = {metric_name(value.formula) for value in values}
    return len(names) == 1 and all(value.better for value in values)


def _piled_up(traced: TracedView) -> Iterator[str]:
    """Rows at one place, which Altair stacks into one bar, or joins up and down in one line."""
    view = traced.view
    kind = view.mark["type"]
    if kind not in (*_FILLED_MARKS, *_JOINING_MARKS) or not traced.is_as_given or "order" in view.channels:
        return
    measures = [each for each in view.encodings if each.channel in _AXES and each.is_quantitative]
    if not measures or view.encoding("x2") or view.encoding("y2"):
        return
    measure = max(measures, key=lambda each: each.channel)
    if "stack" in measure.definition:
        return
    # Bars of two colours are still one on top of the other, which is right only for the parts of a whole.
    placing = (*_AXES, "xOffset", "yOffset", "row", "column", "facet")
    stacks_runs = kind in _FILLED_MARKS and _is_one_metric_of_speed(traced.values_on(measure))
    others = [each for each in view.encodings if each.channel != measure.channel]
    place_fields = [each.field for each in others if each.channel in placing or not stacks_runs]
    drawn = [row for row in view.rows or () if row.get(measure.field) is not None]
    places = Counter(str([row.get(name) for name in place_fields]) for row in drawn)
    is_in_load_order = any(_LOAD_RANK in row for row in drawn)
    if max(places.values(), default=0) < 2 or is_in_load_order:
        return
    if kind in _FILLED_MARKS:
        what = f"Several values of {measure.field} are stacked, and look like one."
        remedy = "Narrow the runs, or set them side by side with xOffset=. If their sum is meant, write stack=true."
    else:
        what = f"One line joins several values of {measure.field} at the same place."
        remedy = "Narrow the runs, or tell them apart with color=. If that is meant, give the line an order=."
    doubts.state(Doubt(what, remedy))
    yield what
