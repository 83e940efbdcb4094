"""Where a picture's numbers came from, in words that stay with it when it leaves the site."""

from __future__ import annotations

from collections.abc import Sequence

from benchtrail.analysis.records import paths
from benchtrail.analysis.values.formula import sources
from benchtrail.analysis.values.value import Value
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.figures.cautions import listed


def source_lines(context: Context, values: Sequence[Value]) -> list[str]:
    read = dict.fromkeys(path for value in values for path in sources(value.formula))
    studies = dict.fromkeys(paths.source(path).study for path in read)
    titles = [context.store.study(name).title for name in studies]
    meanings = "; ".join(origins.MEANING[origin] for origin in origins.of_values(values))

    lines = [f"Source: {listed(titles)} ({meanings})." if titles else f"Source: {meanings}."]
    lines += map(_cited, origins.citations(context, values))
    if credits := origins.credits(context, values):
        lines.append(f"With runs measured by {listed(credits)}.")
    lines.append(f"Published in: {context.address.site_name}. {context.address.url}")
    return lines


def _cited(cited: origins.Cited) -> str:
    citation = cited.citation
    lead = f"“{cited.study}” is from" if cited.study else "From"
    authors = f", by {citation.authors}" if citation.authors else ""
    date = f" ({citation.date})" if citation.date else ""
    return f"{lead}: {citation.title}{authors}{date}. {citation.url}"
