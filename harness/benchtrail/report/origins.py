"""Tells the reader where numbers came from."""

from __future__ import annotations

from collections.abc import Iterable

from markupsafe import Markup

from benchtrail.analysis.formula import sources
from benchtrail.analysis.value import GIVEN, ORIGINS, Value
from benchtrail.report.page import Page
from benchtrail.report.templating import render
from benchtrail.runs.citation import Citation

MEANING = {
    "measured": "measured by the harness",
    "imported": "imported from another tool's results",
    "reported": "reported in a table, without raw records",
    "simulated": "simulated, not measured on real hardware",
    GIVEN: "assumed by the author",
}


def present(values: Iterable[Value]) -> list[str]:
    found = {value.origin for value in values}
    return [origin for origin in (*ORIGINS, GIVEN) if origin in found]


def citations(page: Page, values: Iterable[Value]) -> list[Citation]:
    """The publications whose figures stand behind these values."""
    studies = dict.fromkeys(
        path.split("/")[1] for value in values for path in sources(value.formula) if "/tables/" in path
    )
    return [source for name in studies if (source := page.store.study(name).source)]


def legend(page: Page) -> Markup:
    """The line under a page's title that says what its underlines mean, and cites its sources."""
    values = [traced.value for traced in page.traced.values()]
    return render("legend.html", origins=present(values), meaning=MEANING, citations=citations(page, values))
