"""Writes a first report page for a study. Its text holds no figure and no text from the data, only macros."""

from __future__ import annotations

from benchtrail.report.draft import extras
from benchtrail.report.draft.section import DraftSection
from benchtrail.report.draft.syntax import literal
from benchtrail.runs import Run, Selection, Store

_MOST_WORKLOADS = 12
_PREFACE = (
    "{## A first draft. Rewrite the prose; keep the numbers as macros, and put comparisons in claim(). ##}"
)


def draft(store: Store, study: str) -> str:
    everything, name = store.runs(study), literal(study)
    blocks = [f"{_PREFACE}\n# {{{{ study({name}).title }}}}"]
    if store.study(study).source:
        blocks.append(
            f"The figures in this study's tables were published in “{{{{ study({name}).source }}}}”."
        )
    groups = _groups(everything)
    for labels, runs in groups:
        chosen = [f"{key}={literal(x)}" for key, x in labels.items() if key in everything.label_names]
        order = ".as_written()" if labels["table"] else ""
        blocks.append(f"{{% set found = runs({', '.join([name, *chosen])}){order} %}}")
        if len(groups) > 1:
            heading = next((key for key, label in labels.items() if label), None)
            blocks.append(f"## {{{{ found[0].labels.{heading} }}}}" if heading else "## Runs")
        blocks += [*DraftSection(runs).blocks(), *extras.slos(runs)]
        blocks += extras.timelines(runs, f"runs({', '.join([name, *chosen, 'allow_failed=true'])})")
    if any(run.status != "ok" for run in store.study(study).stored):
        blocks += ["## What went wrong", f"{{{{ failures({name}) }}}}"]
    elif any(run.findings for run in everything):
        blocks += ["## What to keep in mind", f"{{{{ findings(runs({name})) }}}}"]
    return "\n\n".join(blocks) + "\n"


def _groups(runs: Selection) -> list[tuple[dict[str, str | None], Selection]]:
    """Runs that can stand in one table, with the labels that select them: each workload, then each CSV file."""
    by_workload = len({run.labels.get("workload") for run in runs if run.stored}) <= _MOST_WORKLOADS
    groups: dict[tuple[str | None, str | None], list[Run]] = {}
    for run in runs:
        workload = run.labels.get("workload") if run.stored and by_workload else None
        groups.setdefault((run.labels.get("table"), workload), []).append(run)
    # A GPU log that stands alone is background to the results.
    ordered = sorted(groups.items(), key=lambda item: (item[0][0] is not None, item[0][1] == "gpu-log"))
    return [
        (
            {"table": table} if table or not by_workload else {"workload": workload, "table": None},
            Selection(members).as_written() if table else Selection(members),
        )
        for (table, workload), members in ordered
    ]
