"""Verdicts on a study's profiles."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from markupsafe import Markup

from benchtrail.analysis import metrics as metric_table
from benchtrail.analysis.metrics import scales
from benchtrail.analysis.readers.readings import Gap
from benchtrail.analysis.statistics import verdicts as rules
from benchtrail.analysis.statistics.rulings import MOST_REPEATS
from benchtrail.analysis.values import failed_requests, readable
from benchtrail.analysis.values.value import Value, apply, given
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring import footnotes, origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.grid import present_values
from benchtrail.report.authoring.templating import render
from benchtrail.report.figures.charts import forest_chart
from benchtrail.report.figures.figure import publish
from benchtrail.report.macros.claims import read_margin
from benchtrail.report.macros.registry import macro
from benchtrail.report.trail import links
from benchtrail.report.trail.page_trail import unmarked
from benchtrail.runs import Run, Selection, frames
from benchtrail.runs.labels import Text
from benchtrail.runs.queries import comparison, programs, verdict_words
from benchtrail.runs.queries.changes import Change
from benchtrail.runs.queries.comparison import Comparison, Row
from benchtrail.runs.queries.differences import Difference
from benchtrail.runs.queries.directions import Directions

_CSS_CLASSES = {rules.GAIN: "bt-better", rules.LOSS: "bt-worse"}


@dataclass
class _HtmlCell:
    value: str = ""
    gap: Gap | None = None
    change: str = ""
    css_class: str = ""
    interval_ends: list[Markup] = field(default_factory=list)
    detail: str = ""
    repeats_needed: str = ""
    margin: str = ""
    """Empty where the whole table has one."""


@dataclass(frozen=True)
class _HtmlRow:
    name: str
    verdict: str
    remarks: list[str]
    cause: str
    failed_run_href: str
    is_unlike: bool
    error_rate: Markup
    """Empty unless it is high."""
    loads: list[str]
    cells: list[_HtmlCell]


@macro
def verdicts(
    context: Context,
    runs: object,
    baseline: str | Run | Mapping[str, object] | None = None,
    metrics: str | Sequence[str] = (),
    *,
    by: str = "profile",
    margin: float | str = rules.MARGIN,
    better: Directions = "",
    expect: Mapping[str, str] | None = None,
    title: str | None = None,
    plot: bool = True,
) -> Markup:
    """Each profile against the baseline, as a forest plot and a table: gain, loss or no detectable change."""
    margin = read_margin(margin)
    reasons = _reasons(expect)
    selection = Selection.coerce(context.store.runs(runs) if isinstance(runs, str) else runs)
    baseline_labels = _baseline_labels(baseline, by)
    apart = list(baseline_labels or [by])
    units = dict(map(frames.name_and_unit, [metrics] if isinstance(metrics, str) else metrics))
    names = list(units)
    sides = comparison.sides_of(selection, apart, baseline_labels)
    compared = comparison.compare(sides, names, margin=margin, better=better, apart=apart, expect=reasons)

    for change in compared.changes:
        if change.verdict == rules.UNCHANGED:
            context.open_questions.leave_open(change.percent)

    figure = forest_chart.make_figure(compared) if plot else None
    drawn = publish(context, figure, None) if figure else Markup()
    return drawn + _table(context, compared, _figures(compared, units), reasons, title)


def _figures(compared: Comparison, units: Mapping[str, str]) -> list[dict[str, Value]]:
    """Those of each row, by metric, in the units that they are shown in."""
    runs = [row.run for row in compared.rows]
    usual = "" if any(map(programs.keeps_its_units, runs)) else scales.AUTO
    figures: list[dict[str, Value]] = [{} for _ in runs]
    for name in compared.metrics:
        column = readable.in_asked_unit([run.value(name) for run in runs], units.get(name) or usual)
        for of_row, value in zip(figures, column, strict=True):
            of_row[name] = value
    return figures


def _table(
    context: Context,
    compared: Comparison,
    figures: Sequence[Mapping[str, Value]],
    reasons: Mapping[str, str],
    title: str | None,
) -> Markup:
    values: list[Value] = []
    for row in compared.rows:
        values += present_values(row.run.value(name) for name in compared.metrics)
    changes = present_values(change.percent for change in compared.changes)
    margins = {change.margin for change in compared.changes}
    # The verdict has said why a failed run shows nothing.
    of_sound_runs = [[value for value in row.values() if value.status == "ok"] for row in figures]
    gap_reasons = footnotes.gap_reasons(of_sound_runs)
    html = render(
        "verdicts.html",
        title=context.words(title) if title else "",
        subject=metric_table.words(" and ".join(compared.apart)),
        loads=[metric_table.words(name) for name in compared.varying],
        metrics=[metric_table.title(name) for name in compared.metrics],
        rows=[
            _html_row(context, compared, row, of_row, shows_margins=len(margins) > 1)
            for row, of_row in zip(compared.rows, figures, strict=True)
        ],
        origins=origins.of_values([*values, *changes]),
        designs=verdict_words.designs(compared.changes),
        notes=[*verdict_words.notes(compared.changes), *gap_reasons, *footnotes.notes_of(values)],
        margin=_margin(context, min(margins)) if len(margins) == 1 else "the margin",
        undecided=any(not change.interval and not change.span for change in changes),
        lacking=list(dict.fromkeys(missing.name for missing in compared.missing)),
        warnings=_sentences(context, [(row.name, row.differences) for row in compared.rows], {}),
        expected=_sentences(context, [(row.name, row.expected) for row in compared.rows], reasons),
    )
    return context.block(html, tabular=True)


def _margin(context: Context, percent: float) -> Markup:
    return context.link(given(percent, "%", "the least change that counts as a gain or a loss"))


def _reasons(expect: object) -> Mapping[str, str]:
    if expect is None:
        return {}
    if not isinstance(expect, Mapping) or not all(
        isinstance(why, str) and why.strip() for why in expect.values()
    ):
        raise CheckFailed(
            "expect= takes each difference with its reason.",
            'Write expect={"weights": "the quantisation is what is compared"}.',
        )
    return expect


def _baseline_labels(
    baseline: str | Run | Mapping[str, object] | None, by: str
) -> Mapping[str, object] | None:
    if baseline is None or isinstance(baseline, Mapping):
        return baseline
    if isinstance(baseline, Run):
        return {by: baseline.labels.get(by)}
    return {by: baseline}


def _html_row(
    context: Context, compared: Comparison, row: Row, figures: Mapping[str, Value], *, shows_margins: bool
) -> _HtmlRow:
    failed = [stored for stored in row.run.stored if stored.status != "ok"]
    loads: list[str] = []
    for name in compared.varying:
        loads.append(context.words(row.run[name]) if name in row.load else "")
    error_rate = failed_requests.high_error_rate(row.run.value)
    changes = {change.metric: change for change in row.changes}
    cells = []
    for name in compared.metrics:
        cell = _html_cell(context, figures[name])
        if name in changes and not changes[name].percent.missing:
            _add_change(context, cell, changes[name], shows_margins)
        cells.append(cell)
    return _HtmlRow(
        name=row.name,
        verdict=row.verdict,
        remarks=verdict_words.of_row(row),
        cause=comparison.cause(row.run),
        failed_run_href=context.href(links.source_page(failed[0].path)) if failed else "",
        is_unlike=bool(row.differences),
        error_rate=Markup() if error_rate is None else context.link(error_rate),
        loads=loads,
        cells=cells,
    )


def _html_cell(context: Context, value: Value) -> _HtmlCell:
    if value.gap:
        # The verdict has said why a failed run shows nothing.
        return _HtmlCell(gap=value.gap if value.status == "ok" else None)
    return _HtmlCell(context.link(unmarked(value)))


def _add_change(context: Context, cell: _HtmlCell, change: Change, shows_margin: bool) -> None:
    percent = change.percent
    cell.change = context.link(unmarked(percent))
    cell.css_class = _CSS_CLASSES.get(change.verdict, "")
    if percent.interval:
        cell.interval_ends = [context.trail.register(end.bare) for end in (percent.low, percent.high)]
    if shows_margin:
        cell.margin = _margin(context, change.margin)
    ruling = change.ruling
    cell.detail = verdict_words.of_ruling(ruling)
    if ruling.repeats_needed:
        needed = apply("repeats_needed", percent, margin=change.margin, comparisons=ruling.comparisons)
        amount = "over" if ruling.repeats_needed >= MOST_REPEATS else "about"
        cell.repeats_needed = Markup("{} {}").format(amount, context.link(needed))


def _sentences(
    context: Context, by_row: Sequence[tuple[str, list[Difference]]], reasons: Mapping[str, str]
) -> dict[str, list[Markup]]:
    """For each profile, each way in which its work differed, at the first load where it did."""

    def html_of(item: Value | Text) -> Markup:
        return context.link(item) if isinstance(item, Value) else Markup("<code>{}</code>").format(item)

    at_first_load = {}
    for name, differences in reversed(by_row):
        for difference in differences:
            at_first_load[name, difference.code] = difference
    sentences: dict[str, list[Markup]] = {name: [] for name, differences in by_row if differences}
    for (name, code), difference in at_first_load.items():
        other = html_of(difference.other)
        baseline = html_of(difference.baseline)
        sentence = Markup("{}: {} against {}.").format(difference.words, other, baseline)
        if code in reasons:
            sentence += Markup(" That is on purpose: {}.").format(context.words(reasons[code].rstrip(".")))
        sentences[name].append(sentence)
    return sentences
