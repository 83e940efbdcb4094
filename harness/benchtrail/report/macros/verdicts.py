"""Verdicts on a study's profiles, and the list of what went wrong in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from markupsafe import Markup

from benchtrail.analysis import metrics as metric_table
from benchtrail.analysis.statistics import verdicts as rules
from benchtrail.analysis.values.value import Value, given
from benchtrail.errors import CheckFailed
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.templating import render
from benchtrail.report.macros.registry import macro
from benchtrail.report.trail import links
from benchtrail.runs import Run, Selection, findings
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.labels import Text, is_number
from benchtrail.runs.queries import comparison
from benchtrail.runs.queries.comparison import Change, Comparison, Row

_TONES = {rules.GAIN: "bt-better", rules.LOSS: "bt-worse"}


@macro
def verdicts(
    context: Context,
    runs: object,
    baseline: str | Run | Mapping[str, object] | None = None,
    metrics: str | Sequence[str] = (),
    *,
    by: str = "profile",
    margin: float = rules.MARGIN,
    better: str = "",
    title: str | None = None,
) -> Markup:
    """Each profile against the baseline: gain, loss, no detectable change, quarantined or blocked."""
    if isinstance(margin, bool) or not isinstance(margin, int | float) or margin < 0:
        raise CheckFailed("margin= takes a percentage.", "Write margin=5.")
    if better not in ("", "higher", "lower"):
        raise CheckFailed(f'better= is "{better}".', 'Write better="higher" or better="lower".')
    selection = context.store.runs(runs) if isinstance(runs, str) else Selection.coerce(runs)
    labels = baseline if isinstance(baseline, Mapping) or baseline is None else {by: _label(baseline, by)}
    apart = list(labels or [by])
    names = [metrics] if isinstance(metrics, str) else metrics
    found = comparison.compare(
        comparison.sides_of(selection, apart, labels), names, margin=margin, better=better, apart=apart
    )

    shown = [row.run.value(name) for row in found.rows for name in found.metrics]
    shown = [value for value in shown if not value.missing]
    changes = [change.percent for row in found.rows for change in row.changes]
    return context.block(
        render(
            "verdicts.html",
            title=context.words(title) if title else "",
            subject=metric_table.words(" and ".join(apart)),
            loads=[metric_table.words(name) for name in found.varying],
            metrics=[metric_table.title(name) for name in found.metrics],
            rows=[_row(context, found, row) for row in found.rows],
            origins=origins.of_values(shown),
            scopes=dict.fromkeys(change.interval.scope_text for change in changes if change.interval),
            notes=dict.fromkeys(note for value in shown for note in value.notes),
            margin=context.link(given(margin, "%", "the least change that counts as a gain or a loss")),
            undecided=any(not change.missing and not (change.interval or change.span) for change in changes),
            warnings=_warnings(context, found),
        ),
        tabular=True,
    )


def _label(baseline: str | Run, by: str) -> object:
    return baseline.labels.get(by) if isinstance(baseline, Run) else baseline


def _row(context: Context, found: Comparison, row: Row) -> dict[str, object]:
    broken = next((stored for stored in row.run.stored if stored.status != "ok"), None)
    changes = {change.metric: change for change in row.changes}
    return {
        "name": row.name,
        "verdict": row.verdict,
        "cause": comparison.cause(row.run),
        "href": broken and context.href(links.source_page(broken.path)),
        "unlike": bool(row.differences),
        "loads": [context.words(row.run[name]) if name in row.load else "" for name in found.varying],
        "cells": [_cell(context, row.run.value(name), changes.get(name)) for name in found.metrics],
    }


def _cell(context: Context, value: Value, change: Change | None) -> dict[str, object]:
    if value.gap:
        # The verdict has said why a failed run shows nothing.
        return {"gap": value.gap if value.status == "ok" else None}
    cell: dict[str, object] = {"value": context.link(value)}
    if change and not (percent := change.percent).missing:
        cell |= {"change": context.link(percent), "tone": _TONES.get(change.verdict, "")}
        if percent.interval:
            cell["ends"] = [context.trail.register(end.bare) for end in (percent.low, percent.high)]
    return cell


def _warnings(context: Context, found: Comparison) -> dict[str, list[Markup]]:
    """For each profile, each way in which its work differed, at the first load where it did."""

    def shown(item: Value | Text) -> Markup:
        return context.link(item) if isinstance(item, Value) else Markup("<code>{}</code>").format(item)

    first = {(row.name, unlike.code): unlike for row in reversed(found.rows) for unlike in row.differences}
    warnings: dict[str, list[Markup]] = {row.name: [] for row in found.rows if row.differences}
    for (name, _), unlike in first.items():
        words = Markup("{}: {} against {}.").format(unlike.words, shown(unlike.other), shown(unlike.baseline))
        warnings[name].append(words)
    return warnings


@macro
def failures(context: Context, study: str, /, *, superseded: bool = True, notes: bool = True) -> Markup:
    """What went wrong in a study: its failed and stopped runs, earlier attempts too, then its other findings."""
    if not isinstance(study, str):
        raise CheckFailed("failures() takes the name of a study.", 'Write failures("name").')
    broken: dict[tuple[bool, str, str], list[StoredRun]] = {}
    noted: dict[str, list[StoredRun]] = {}
    for run in context.store.study(study).check().stored:
        if (state := comparison.stored_trouble(run)) and (superseded or not run.superseded):
            broken.setdefault((run.superseded, run.labels.get("profile", ""), state), []).append(run)
        elif notes and not state and not run.superseded:
            for code in dict.fromkeys(finding.code for finding in run.manifest.findings):
                noted.setdefault(code, []).append(run)
    entries = [
        {
            "heading": _profile(context, runs[0], profile),
            "state": state,
            "earlier": earlier,
            "cause": comparison.cause(Run(runs)),
            "sentinels": _sentinels(context, runs[0]) if state == comparison.QUARANTINED else None,
            **_evidence(context, runs, None),
        }
        for (earlier, profile, state), runs in sorted(broken.items(), key=lambda item: item[0][0])
    ]
    for code, runs in noted.items():
        blank = dict.fromkeys(("earlier", "cause", "sentinels"))
        entries.append(
            {"heading": metric_table.words(code), "state": "note", **blank, **_evidence(context, runs, code)}
        )
    return context.block(render("failures.html", entries=entries))


def _evidence(context: Context, runs: list[StoredRun], code: str | None) -> dict[str, Any]:
    """The first run's findings, and every run with those of its own that read otherwise."""

    def messages(run: StoredRun) -> list[str]:
        found = findings.most_telling_first(run.manifest.findings)
        return [finding.message for finding in found if code in (None, finding.code)]

    first = messages(runs[0])
    listed = [
        (context.href(links.source_page(run.path)), run.title, [m for m in messages(run) if m not in first])
        for run in runs
    ]
    return {"messages": first, "runs": listed, "alike": all(messages(run) == first for run in runs)}


def _profile(context: Context, run: StoredRun, profile: str) -> Markup:
    return context.words(
        Run([run], pinned=True)["profile"] if is_number(profile) else Text(profile or run.id)
    )


def _sentinels(context: Context, stored: StoredRun) -> tuple[Markup, Markup] | None:
    if not stored.manifest.observed.guards.sentinels:
        return None
    run = Run([stored], pinned=True)
    recalled, asked = (
        context.words(run.fact(f"observed.guards.{key}")) for key in ("sentinels_recalled", "sentinels")
    )
    return recalled, asked
