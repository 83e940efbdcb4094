"""The trail page: where a value's link leads without JavaScript.

A number in the text gets a card. The values of a table or a figure, which may be thousands, get a row each.
What they share, definitions and files, stands once at the end.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from html import unescape

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.readings import Source
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.records import paths
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.templating import render
from benchtrail.report.trail import facts, links, sentences
from benchtrail.report.trail.explain import Step, common_labels
from benchtrail.report.trail.page_trail import PageTrail
from benchtrail.report.trail.sentences import Account
from benchtrail.runs import Store
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.study import Study

_CAPTION = re.compile(r"<figcaption[^>]*>(.*?)</figcaption>", re.DOTALL)
_TAG = re.compile("<[^>]*>")


@dataclass
class _Row:
    id: str
    step: Step
    label_ids: list[str] = field(default_factory=list)
    """Its run's labels are values too, but need no row of their own."""

    @property
    def is_label(self) -> bool:
        return self.step.op == "label"

    @property
    def run_key(self) -> tuple[tuple[str, str], ...]:
        return tuple(self.step.labels.items())


@dataclass
class _Group:
    caption: str
    rows: list[_Row]
    common: dict[str, str]
    """The labels that all its rows have."""


@dataclass(frozen=True)
class _Link:
    href: str
    text: str


@dataclass(frozen=True)
class _ListedSource:
    path: str
    title: str
    study: Study
    run: StoredRun | None
    """None for a table."""


def page_html(context: Context, title: str, steps: Mapping[str, Step]) -> Markup:
    """Every value of the page, each under its own anchor."""
    leaves = [leaf for step in steps.values() for leaf in step.leaves()]
    claims = _claims(context.trail, steps)
    shown = {trail_id: steps[trail_id] for trail_id, _ in context.trail.shown}
    groups = _groups(context, shown, claims)
    source_paths = dict.fromkeys(source.path for leaf in leaves for source in leaf.sources)
    here = PageTrail(links.trail_page(context.trail.file))
    return render(
        "trail.html",
        title=title,
        back=here.href(context.trail.file),
        count=len(shown),
        cards=_cards(shown, groups),
        claims=claims,
        sentence=sentences.of_formula,
        shared_labels=_shared_labels,
        facts=facts.of,
        sample_count=facts.sample_count,
        groups=groups,
        let_through=list(context.let_through),
        definitions=_definitions(leaves),
        sources=[_listed(context.store, path) for path in source_paths],
        hashes=context.store.hashes,
        href=here.href,
        page_of=links.source_page,
        source_link=partial(_source_link, here),
        findings=partial(_finding_messages, context.store),
        citations=lambda value: origins.citations(context, [value]),
        meaning=origins.MEANING,
        came_from=origins.of_run,
    )


def link_to_let_through(context: Context) -> Markup:
    """The last line of a page on which words were let through. It may have no value that leads to its trail."""
    return render("let_through.html", href=context.href(links.trail_page(context.trail.file)))


def _cards(steps: Mapping[str, Step], groups: list[_Group]) -> dict[str, Step]:
    in_rows = set()
    for group in groups:
        for row in group.rows:
            in_rows.update([row.id, *row.label_ids])
    return {trail_id: step for trail_id, step in steps.items() if trail_id not in in_rows}


def _claims(trail: PageTrail, steps: Mapping[str, Step]) -> dict[str, list[Account]]:
    """By the id of the value that they rest on."""
    claims: dict[str, list[Account]] = {}
    for shown in trail.shown.values():
        if account := shown.account(steps):
            claims.setdefault(shown.value.id, []).append(account)
    return claims


def _shared_labels(step: Step) -> dict[str, str]:
    """Those that all its runs have stand once, so that the others stand out."""
    label_sets = [leaf.labels for leaf in step.leaves() if leaf.labels]
    return common_labels(label_sets) if len(label_sets) > 1 else {}


def _definitions(leaves: list[Step]) -> dict[str, str]:
    definitions = {}
    for leaf in leaves:
        if leaf.definition:
            metric, _ = metrics.split(leaf.value.formula["name"])
            definitions[metrics.title(metric)] = leaf.definition
    return definitions


def _listed(store: Store, path: str) -> _ListedSource:
    run = store.stored(path)
    title = run.title if run else paths.source(path).name
    return _ListedSource(path, title, store.study_of(path), run)


def _source_link(here: PageTrail, source: Source) -> _Link:
    href = here.href(links.source_page(source.path))
    if isinstance(source, TableRun):
        return _Link(f"{href}#L{source.lines[0]}", f"line {source.lines[0]}")
    return _Link(href, paths.source(source.path).name)


def _finding_messages(store: Store, step: Step) -> list[str]:
    messages = []
    for leaf in step.leaves():
        for source in leaf.sources:
            if run := store.stored(source.path):
                messages += [finding.message for finding in run.manifest.findings]
    return list(dict.fromkeys(messages))


def _groups(context: Context, steps: Mapping[str, Step], claimed: Iterable[str]) -> list[_Group]:
    """One for each table or figure, with the values that have no card and stand in no earlier group."""
    placeholders = context.placeholders
    blocks = [fragment.html for fragment in placeholders.fragments.values() if fragment.tabular]
    tabular = set(blocks)
    placed = set(claimed)
    for fragment in placeholders.fragments.values():
        if fragment.html not in tabular:
            placed.update(placeholders.shown_in(fragment.html))
    groups = []
    for html in blocks:
        rows = []
        for trail_id in placeholders.shown_in(html):
            if trail_id in steps and trail_id not in placed:
                placed.add(trail_id)
                rows.append(_Row(trail_id, steps[trail_id]))
        if rows:
            groups.append(_group(_caption(html), rows))
    return groups


def _caption(html: str) -> str:
    caption = _CAPTION.search(html)
    return unescape(_TAG.sub("", caption[1])) if caption else "A table"


def _group(caption: str, rows: list[_Row]) -> _Group:
    first_of_run = {row.run_key: row for row in reversed(rows) if not row.is_label}
    kept = []
    label_sets = []
    for row in rows:
        if row.is_label and row.run_key in first_of_run:
            first_of_run[row.run_key].label_ids.append(row.id)
        else:
            kept.append(row)
            label_sets += [leaf.labels for leaf in row.step.leaves() if leaf.labels]
    return _Group(caption, kept, common_labels(label_sets))
