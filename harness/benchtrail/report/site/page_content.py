"""From a page's converted Markdown to its content: checked, with its macros' HTML and its legend."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from benchtrail.report.authoring import origins
from benchtrail.report.authoring.finish import finish
from benchtrail.report.authoring.number_check import check, front_matter
from benchtrail.report.authoring.number_check.names import Names
from benchtrail.report.authoring.page import Page
from benchtrail.report.pages import panel, trail_page
from benchtrail.report.repetition import tables as repetition_tables
from benchtrail.report.site import link_preview


def content_of(page: Page, html: str, meta: Mapping[str, Any], names: Names, *, is_exempt: bool) -> str:
    """`is_exempt` where the site's settings have the number check pass over it."""
    context = page.context
    trail = context.trail
    finished = finish(context, html)
    html = finished.html
    if front_matter.is_checked(page, meta, default=not is_exempt):
        check.check_page(page, finished, meta, names)

    in_page = context.placeholders.shown_in(html)
    trail.shown = {key: shown for key, shown in trail.shown.items() if shown.value.id in in_page}
    page.description = str(meta.get("description") or link_preview.summary(context, html))
    repeated = repetition_tables.of_page(context)
    if repeated:
        html += f'<h2 id="repetitions">On other machines</h2>{repeated.html}'
    if trail.shown:
        tallies = [(each.machine, each.counts) for each in repeated.tallies] if repeated else []
        html = _with_legend(
            html, str(origins.legend(context, tallies)), at_top=meta.get("legend") != "bottom"
        )
    if context.let_through:
        html += str(trail_page.link_to_let_through(context))
    return html + panel.pointer(trail) + "".join(context.scripts)


def _with_legend(html: str, legend: str, *, at_top: bool) -> str:
    before, closing, after = html.partition("</h1>")
    if closing and at_top:
        return before + closing + legend + after
    return html + legend
