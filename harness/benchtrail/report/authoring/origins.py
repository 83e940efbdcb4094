"""Tells the reader where numbers came from."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from benchtrail.analysis.readers.recorded import REQUESTS, SAMPLES
from benchtrail.analysis.records import paths
from benchtrail.analysis.records.provenance import GIVEN, ORIGINS
from benchtrail.analysis.values.formula import sources
from benchtrail.analysis.values.value import Value
from benchtrail.report.authoring import freezing
from benchtrail.report.authoring.context import Context
from benchtrail.report.authoring.templating import render
from benchtrail.runs.disk.citation import Citation
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.disk.study import Study
from benchtrail.runs.labels import MACHINE

MEANING = {
    "measured": "measured by the harness",
    "imported": "imported from another tool's results",
    "reported": "reported in a table, without raw records",
    "simulated": "simulated, not measured on real hardware",
    GIVEN: "assumed by the author",
}
_SAMPLED = {"wall_time", "throughput", "prefill_rate", "decode_rate", "combined_rate", "batch_latency"}
"""Without a statistic after its name, a lone figure of one of these is a sample."""


def of_values(values: Iterable[Value]) -> list[str]:
    """Each origin once, the strongest first."""
    present = {value.origin for value in values}
    return [origin for origin in (*ORIGINS, GIVEN) if origin in present]


def of_run(run: StoredRun) -> str:
    """Where it came from and what stands behind its figures, for the end of a sentence."""
    imported = run.manifest.imported
    if run.has(SAMPLES) and run.origin == "measured":
        kind = "a command that was timed" if run.manifest.settings.time else "recorded from Python"
        return f"{kind}, with every sample kept"
    if not imported or run.origin != "imported":
        return MEANING[run.origin]
    words = f"imported from the results of {imported.tool}" if imported.tool else MEANING[run.origin]
    if run.has(REQUESTS):
        return f"{words}, with a record of each request"
    if is_a_summary(run):
        return f"{words}, which hold only a summary"
    return f"{words}, with the samples in them" if run.values_table else words


def is_a_summary(run: StoredRun) -> bool:
    """Whether it is an import of another tool's statistics, with no sample behind them."""
    if not run.manifest.imported or run.has(REQUESTS) or not run.values_table:
        return False
    return len(run.values_table.rows) == 1 and _SAMPLED.isdisjoint(run.names())


def _has_summaries(context: Context, values: Iterable[Value]) -> bool:
    imported = (value for value in values if value.origin == "imported")
    runs = map(context.store.stored, {path for value in imported for path in sources(value.formula)})
    return any(run and is_a_summary(run) for run in runs)


@dataclass(frozen=True)
class Cited:
    citation: Citation
    study: str
    """The title of the study that it is the source of. Empty where no other's figures could be taken for its own."""


def citations(context: Context, values: Iterable[Value]) -> list[Cited]:
    """The publications whose figures stand behind these values."""
    may_be_cited: dict[str, Study] = {}
    for path in dict.fromkeys(path for value in values for path in sources(value.formula)):
        source = paths.source(path)
        study = context.store.study(source.study)
        # A study without tables can only mean its runs by its source.
        if source.is_table or (study.source and not study.tables_by_path):
            may_be_cited[study.name] = study
    is_alone = len(may_be_cited) == 1
    studies = may_be_cited.values()
    return [Cited(study.source, "" if is_alone else study.title) for study in studies if study.source]


def credits(context: Context, values: Iterable[Value]) -> list[str]:
    """Who measured the runs behind these values, and where, if they said so."""
    lines = []
    for path in dict.fromkeys(path for value in values for path in sources(value.formula)):
        run = context.store.stored(path)
        if run and run.manifest.credit:
            machine = run.labels.get(MACHINE)
            lines.append(f"{run.manifest.credit} (on {machine})" if machine else run.manifest.credit)
    return list(dict.fromkeys(lines))


def legend(context: Context, repetitions: Sequence[tuple[str, str]]) -> Markup:
    """The lines under a page's title that say what its underlines mean, cite its sources and date it.

    `repetitions` are machines, each with how the page's claims fared there.
    """
    values = context.trail.values
    return render(
        "legend.html",
        origins=of_values(values),
        meaning=MEANING,
        has_summaries=_has_summaries(context, values),
        citations=citations(context, values),
        credits=credits(context, values),
        repetitions=repetitions,
        frozen=freezing.of_values(context),
        run_index=context.href("runs/index.html"),
    )
