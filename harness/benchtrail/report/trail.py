"""The trail of every value: `trail.json` for programs, and a page for people."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any

from markupsafe import Markup

from benchtrail.analysis import metrics
from benchtrail.analysis.evaluate import Evaluator
from benchtrail.analysis.formula import Formula, sources
from benchtrail.analysis.operations import OPERATIONS
from benchtrail.report import links, origins
from benchtrail.report.page import Page, Traced
from benchtrail.report.templating import render
from benchtrail.runs import labels as label_rules

FORMAT = 1
"""Covers the grammar of formulas and the definitions of the metrics."""


def entry(page: Page, traced: Traced) -> dict[str, Any]:
    value = traced.value
    optional = {
        "interval": value.interval and asdict(value.interval),
        "method": value.method,
        "notes": value.notes,
        "status": value.status != "ok" and value.status,
        "claim": traced.claim and {key: x for key, x in asdict(traced.claim).items() if x is not None},
    }
    return {
        "id": value.id,
        "page": page.file,
        "text": traced.text,
        "value": value.number,
        "unit": value.unit,
        "n": value.count,
        "origin": value.origin,
        "formula": value.formula,
        "files": [
            {"path": path, "sha256": digest} for path, digest in page.store.files(value.formula).items()
        ],
        "display": {"decimals": value.places, "unit": value.unit_shown},
        **{key: item for key, item in optional.items() if item},
    }


def entries(page: Page) -> list[str]:
    return [json.dumps(entry(page, traced), separators=(",", ":")) for traced in page.traced.values()]


def document(encoded: Iterable[str]) -> bytes:
    """One value a line, so that two builds can be compared with any diff tool."""
    return f'{{"format": {FORMAT}, "values": [\n'.encode() + ",\n".join(encoded).encode() + b"\n]}\n"


@dataclass
class Step:
    """One node of a formula, in words."""

    result: str
    words: str
    definition: str = ""
    labels: str = ""
    pages: list[tuple[str, str]] = field(default_factory=list)
    children: list[Step] = field(default_factory=list)


def explain(formula: Formula, evaluator: Evaluator) -> Step:
    value = evaluator.evaluate(formula)
    step = Step(value.gap.word if value.gap else value.text, "")
    if "args" in formula:
        step.words = OPERATIONS[formula["op"]].words.format_map(formula)
        step.children = [explain(argument, evaluator) for argument in formula["args"]]
    elif formula["op"] in ("given", "number"):
        step.words = f"assumed: {formula['why']}" if formula["op"] == "given" else "a constant"
    else:
        name = formula["name"]
        step.words = metrics.title(name) if formula["op"] == "metric" else f"the {name} of the run"
        if formula["op"] == "metric":
            step.definition = metrics.lookup(metrics.split(name)[0], value.unit).definition
        step.labels = label_rules.describe(formula["labels"])
        step.pages = [(path.rpartition("/")[2], links.source_page(path)) for path in formula["sources"]]
    return step


def page_html(page: Page, title: str, evaluator: Evaluator) -> Markup:
    """Every value of `page`, each under its own anchor."""
    by_id: dict[str, list[Traced]] = {}
    for traced in page.traced.values():
        by_id.setdefault(traced.value.id, []).append(traced)
    sections = []
    for uses in by_id.values():
        value = uses[0].value
        runs = [run for path in sources(value.formula) if (run := page.store.stored(path))]
        sections.append(
            {
                "value": value,
                "claims": [(use.text, use.claim.words(value.unit)) for use in uses if use.claim],
                "step": explain(value.formula, evaluator),
                "citations": origins.citations(page, [value]),
                "findings": list({f.message: f for run in runs for f in run.manifest.findings}.values()),
                "files": page.store.files(value.formula),
            }
        )
    here = Page(page.site, page.source, page.trail, page.trail)
    return render(
        "trail.html", title=title, back=page.file, sections=sections, href=here.href, meaning=origins.MEANING
    )
