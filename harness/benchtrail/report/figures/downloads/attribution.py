"""Where a picture's numbers came from, in words that stay with it when it leaves the site."""

from __future__ import annotations

from collections.abc import Sequence

from benchtrail.analysis.records import paths
from benchtrail.analysis.values.formula import sources
from benchtrail.analysis.values.value import Value
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.figures.cautions import listed
from benchtrail.runs.disk.citation import Citation


def source_lines(context: Context, values: Sequence[Value]) -> list[str]:
    read = {}
    for value in values:
        read[tuple(sources(value.formula))] = value
    # Thousands of points may read one table, and one of them stands for the rest.
    samples = list(read.values())
    studies = dict.fromkeys(paths.source(path).study for found in read for path in found)
    titles = [context.store.study(name).title for name in studies]
    meanings = "; ".join(origins.MEANING[origin] for origin in origins.of_values(values))

    lines = [f"Source: {listed(titles)} ({meanings})." if titles else f"Source: {meanings}."]
    lines += [f"From: {_cited(citation)}" for citation in origins.citations(context, samples)]
    if credits := origins.credits(context, samples):
        lines.append(f"With runs measured by {listed(credits)}.")
    lines.append(f"Published in: {context.address.site_name}. {context.address.url}")
    return lines


def _cited(citation: Citation) -> str:
    authors = f", by {citation.authors}" if citation.authors else ""
    date = f" ({citation.date})" if citation.date else ""
    return f"{citation.title}{authors}{date}. {citation.url}"
