"""Macros that find runs and make values."""

from __future__ import annotations

from collections.abc import Sequence

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis import value as values
from benchtrail.analysis.operations import apply
from benchtrail.analysis.value import Value
from benchtrail.report.macros import macro
from benchtrail.report.page import Page
from benchtrail.runs import Run, Selection
from benchtrail.runs.labels import Text, is_number


@macro
def run(page: Page, study: str, /, *, allow_failed: bool = False, **labels: object) -> Run:
    """The one current run with these labels, its repeats pooled."""
    return page.store.run(study, allow_failed=allow_failed, **labels)


@macro
def runs(page: Page, study: str, /, *, allow_failed: bool = False, **labels: object) -> Selection:
    """Every current run with these labels."""
    return page.store.runs(study, allow_failed=allow_failed, **labels)


@macro
def change(page: Page, before: Value, after: Value) -> Value:
    """The change from one value to another, in percent of the first."""
    return apply("change", before, after)


@macro
def given(page: Page, number: float, unit: str, why: str) -> Value:
    """A number that is an assumption, shown as one."""
    return values.given(number, unit, why)


@macro
def study(page: Page, name: str) -> dict[str, Text]:
    """A study's `name` and `title`, and the title of its `source`."""
    found = page.store.study(name).check()
    source = {"source": Text(found.source.title)} if found.source else {}
    return {"name": Text(found.name), "title": Text(found.title), **source}


@macro
def metric(page: Page, name: str) -> Text:
    """A metric's name in words."""
    return Text(metrics.title(name))


@macro
def labels(page: Page, run: Run, names: Sequence[str] | None = None) -> Markup:
    """A run's labels as words, such as "profile q4 and concurrency 16"."""
    parts = [
        Markup("{} {}").format(name.replace("_", " "), page.words(run[name]) if is_number(label) else label)
        for name, label in run.labels.items()
        if (name in names if names is not None else name != "study")
    ]
    return page.inline(Markup(" and ").join(filter(None, [Markup(", ").join(parts[:-1]), *parts[-1:]])))
