"""A page's trail page and the data of its panel, from the cache where they can be."""

from __future__ import annotations

from dataclasses import asdict

from benchtrail.analysis.values.formula import sources
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.page import Page
from benchtrail.report.pages import panel, trail_page
from benchtrail.report.trail.explain import StoreEvaluator, explain_all
from benchtrail.runs import Store
from benchtrail.runs.disk import machines


def key_of(page: Page, store: Store, own_code: str) -> str:
    context = page.context
    return context.cache.key("trail", page.title, own_code, _shown(context), _data_behind(context, store))


def explained(page: Page, key: str, evaluator: StoreEvaluator) -> tuple[str, str]:
    """The HTML of its trail page, and the data of its panel."""
    context = page.context
    if cached := context.cache.get(key):
        html, panel_data = cached
        return html, panel_data
    steps = explain_all(context.trail.values, evaluator)
    html = str(trail_page.page_html(context, page.title, steps))
    panel_data = panel.document(context, steps)
    context.cache.put(key, [html, panel_data])
    return html, panel_data


def _data_behind(context: Context, store: Store) -> object:
    """The files that a page's values read, and what the site says of them that is not in them."""
    read = dict.fromkeys(path for value in context.trail.values for path in sources(value.formula))
    about_studies = []
    for study in dict.fromkeys(map(store.study_of, read)):
        superseded = [run.id for run in study.stored if run.superseded]
        about_studies.append((study.title, repr(study.source), superseded, machines.names_of(study.stored)))
    return store.hashes(read), about_studies


def _shown(context: Context) -> object:
    """A page's values as they are shown, the blocks that they stand in, and the words that it let through."""
    placeholders = context.placeholders
    blocks = []
    for fragment in placeholders.fragments.values():
        ids = list(placeholders.shown_in(fragment.html))
        blocks.append((fragment.html, fragment.tabular, ids))
    return (
        blocks,
        [shown.encoded_entry for shown in context.trail.shown.values()],
        list(map(asdict, context.let_through)),
    )
