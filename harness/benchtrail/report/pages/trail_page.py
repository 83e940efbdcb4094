"""The trail page: where a value's link leads without JavaScript.

A number in the text gets a card. The values of a table or a figure, which may be thousands, get a row each.
What they share, definitions and files, stands once at the end.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from html import unescape

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.templating import render
from benchtrail.report.trail import links
from benchtrail.report.trail.explain import Step
from benchtrail.report.trail.page_trail import PageTrail

_CAPTION = re.compile(r"<figcaption[^>]*>(.*?)</figcaption>", re.DOTALL)


@dataclass
class _Row:
    id: str
    step: Step
    also: list[str] = field(default_factory=list)
    """The ids of its run's labels, which are values too but need no row of their own."""


@dataclass
class _Group:
    caption: str
    rows: list[_Row]
    common: dict[str, str]
    """The labels that all its rows have."""


def page_html(context: Context, title: str, steps: Mapping[str, Step]) -> Markup:
    """Every value of the page, each under its own anchor."""
    groups = _groups(context, steps)
    in_rows = {trail_id for group in groups for row in group.rows for trail_id in (row.id, *row.also)}
    claims: dict[str, list[tuple[str, str]]] = {}
    for (trail_id, text), traced in context.trail.shown.items():
        if traced.claim:
            claims.setdefault(trail_id, []).append((text, traced.claim.words(traced.value.unit)))
    leaves = [leaf for step in steps.values() for leaf in step.leaves()]
    paths = dict.fromkeys(source.path for leaf in leaves for source in leaf.sources)
    here = PageTrail(links.trail_page(context.trail.file))

    def source_link(source: Source) -> tuple[str, str]:
        href = here.href(links.source_page(source.path))
        if isinstance(source, TableRun):
            return f"{href}#L{source.lines[0]}", f"line {source.lines[0]}"
        return href, source.path.rpartition("/")[2]

    def findings(step: Step) -> list[str]:
        runs = (context.store.stored(source.path) for leaf in step.leaves() for source in leaf.sources)
        return list(dict.fromkeys(f.message for run in runs if run for f in run.manifest.findings))

    return render(
        "trail.html",
        title=title,
        back=here.href(context.trail.file),
        count=len(steps),
        cards={trail_id: step for trail_id, step in steps.items() if trail_id not in in_rows},
        claims=claims,
        groups=groups,
        definitions={
            metrics.title(metrics.split(leaf.value.formula["name"])[0]): leaf.definition
            for leaf in leaves
            if leaf.definition
        },
        sources=[(path, context.store.stored(path), context.store.study_of(path)) for path in paths],
        hashes=context.store.hashes,
        href=here.href,
        page_of=links.source_page,
        source_link=source_link,
        findings=findings,
        citations=lambda value: origins.citations(context, [value]),
        meaning=origins.MEANING,
    )


def _groups(context: Context, steps: Mapping[str, Step]) -> list[_Group]:
    blocks = [f.html for f in context.placeholders.fragments.values() if f.tabular]
    tabular = set(blocks)
    placed = {
        i
        for f in context.placeholders.fragments.values()
        if f.html not in tabular
        for i in context.placeholders.shown_in(f.html)
    }
    placed.update(trail_id for (trail_id, _), traced in context.trail.shown.items() if traced.claim)
    groups = []
    for html in blocks:
        ids = [
            trail_id
            for trail_id in context.placeholders.shown_in(html)
            if trail_id in steps and trail_id not in placed
        ]
        placed.update(ids)
        if ids:
            caption = _CAPTION.search(html)
            words = unescape(re.sub("<[^>]*>", "", caption[1])) if caption else "A table"
            groups.append(_group(words, [_Row(trail_id, steps[trail_id]) for trail_id in ids]))
    return groups


def _group(caption: str, rows: list[_Row]) -> _Group:
    def is_label(row: _Row) -> bool:
        return bool(row.step.value.formula["op"] == "label")

    hosts = {tuple(row.step.labels.items()): row for row in reversed(rows) if not is_label(row)}
    kept = []
    for row in rows:
        if is_label(row) and (host := hosts.get(tuple(row.step.labels.items()))):
            host.also.append(row.id)
        else:
            kept.append(row)
    first, *others = [leaf.labels for row in kept for leaf in row.step.leaves() if leaf.labels] or [{}]
    common = {name: label for name, label in first.items() if all(o.get(name) == label for o in others)}
    return _Group(caption, kept, common)
