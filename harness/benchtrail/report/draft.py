"""Writes a first report page for a study. Its text holds no figure and no text from the data, only macros."""

from __future__ import annotations

import json

from benchtrail.analysis import metrics
from benchtrail.runs import Run, Selection, Store, summary
from benchtrail.runs import labels as label_rules

_MOST_SERIES = 8
_MOST_BARS = 40


def draft(store: Store, study: str) -> str:
    everything = store.runs(study)
    groups: dict[tuple[str | None, str | None], list[Run]] = {}
    for run in everything:
        table: str | None = run.labels.get("table")
        groups.setdefault((table, None if table else run.labels.get("workload")), []).append(run)
    lines = [
        "{## A first draft. Rewrite the prose; keep the numbers as macros, and put comparisons in claim(). ##}",
        f"# {{{{ study({_literal(study)}).title }}}}",
        "",
    ]
    for (table, workload), runs in groups.items():
        labels = {"table": table} if table else {"workload": workload, "table": None}
        arguments = [f"{name}={_literal(x)}" for name, x in labels.items() if name in everything.label_names]
        lines += [f"{{% set found = runs({', '.join([_literal(study), *arguments])}) %}}", ""]
        if len(groups) > 1:
            name = "table" if table else "workload"
            lines += [f"## {{{{ found[0].labels.{name} }}}}" if table or workload else "## Other runs", ""]
        lines += [line for block in _section(Selection(runs)) for line in (block, "")]
    if any(run.findings for run in everything):
        lines += ["## What to keep in mind", "", f"{{{{ findings(runs({_literal(study)})) }}}}", ""]
    return "\n".join(lines)


def _section(runs: Selection) -> list[str]:
    columns = summary.headline(runs)
    labels = runs.varying or [name for name in runs.label_names if name not in ("study", "table")][:1]
    counts = ["requests", "error_rate"] if any("error_rate" in run.metrics for run in runs) else []
    notes = list(dict.fromkeys(name for run in runs for name in run.notes))
    shown = list(dict.fromkeys([*labels, *columns, *counts, *notes])) or ["study"]
    if not columns:
        return ["No run here has figures that can be used.", f"{{{{ table(found, {_literal(shown)}) }}}}"]
    axis = next((name for name in reversed(runs.varying) if _is_numeric(runs, name)), None)
    change = f", change={_literal(columns[0])}" if axis in ("concurrency", "rate") else ""
    return [
        _lead(runs, columns[0]),
        *_figures(runs, columns[:2], axis),
        f"{{{{ table(found, {_literal(shown)}{change}) }}}}",
        *(['{{ ecdf(found, "ttft") }}'] if _has_samples(runs, "ttft") else []),
    ]


def _lead(runs: Selection, metric: str) -> str:
    title = metrics.title(metric)
    name = title if title[:2].isupper() else title[:1].lower() + title[1:]
    name = name if metrics.split(metric)[0] in metrics.METRICS else f"{{{{ metric({_literal(metric)}) }}}}"
    best = f"{{% set best = found.best({_literal(metric)}) %}}\n"
    value = f"{{{{ best[{_literal(metric)}] }}}}"
    if len(runs) == 1:
        return f"{best}The {name} is {value}."
    extreme = "lowest" if any(value.better == "lower" for value in runs.values(metric)) else "highest"
    return f"{best}The {extreme} {name} is {value}, with {{{{ labels(best, found.varying) }}}}."


def _figures(runs: Selection, columns: list[str], axis: str | None) -> list[str]:
    if axis:
        series = {tuple(run.labels.get(name) for name in runs.varying if name != axis) for run in runs}
        if len(series) <= _MOST_SERIES and len(series) < len(runs):
            return [f"{{{{ line(found, x={_literal(axis)}, y={_literal(name)}) }}}}" for name in columns]
    if 1 < len(runs) <= _MOST_BARS:
        return [f"{{{{ bars(found, y={_literal(name)}) }}}}" for name in columns]
    return []


def _is_numeric(runs: Selection, label: str) -> bool:
    return all(label_rules.is_number(run.labels.get(label, "")) for run in runs)


def _has_samples(runs: Selection, metric: str) -> bool:
    return len(runs) <= _MOST_SERIES and any(
        len(getattr(run.value(metric), "samples", ())) > 4 for run in runs
    )


def _literal(value: object) -> str:
    """As Jinja source. It reads JSON's strings, lists and escapes."""
    return "none" if value is None else json.dumps(value, ensure_ascii=False)
