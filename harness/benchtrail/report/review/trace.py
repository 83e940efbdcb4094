"""One value's trail, as text."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from benchtrail.analysis import metrics
from benchtrail.analysis.readers.recorded import RecordedRun
from benchtrail.analysis.readers.tables.tables import TableRun
from benchtrail.analysis.values.claims import ClaimTest, Retest
from benchtrail.analysis.values.entry import TrailEntry
from benchtrail.analysis.values.formula import sources
from benchtrail.analysis.values.recompute import MALFORMED
from benchtrail.analysis.values.value import Value
from benchtrail.errors import UserError
from benchtrail.report.authoring import origins
from benchtrail.report.review.published import Published
from benchtrail.report.trail import facts, sentences
from benchtrail.report.trail.explain import Step, explain
from benchtrail.report.trail.places import Finder
from benchtrail.runs import labels as label_rules

_OUTCOMES: dict[facts.Basis, str] = {
    "records": "Recomputed from the raw files: it matches.",
    "both": "Recomputed from the raw files and the table: it matches. The table's own figures cannot be checked.",
    "tables": "The page agrees with the table. No raw records stand behind that, so its figures cannot be checked.",
    "nothing": "It rests on no raw file.",
}


def find(site: Published, wanted: str) -> list[TrailEntry]:
    """Every use of a value, given its id, the start of that, or a link to it."""
    start = re.sub(r"^.*#(trail-)?", "", wanted.strip()).lower()
    uses = []
    if start:
        uses = [entry for entry in site.entries if entry.id.startswith(start)]
    ids = list(dict.fromkeys(entry.id for entry in uses))
    if not ids:
        raise UserError(
            f'No value of {site.name} has the id "{start}".',
            "Copy a number's link, or the id at the foot of its panel. If the page is new, build the site first.",
        )
    if len(ids) > 1:
        raise UserError(
            f'{len(ids)} ids begin with "{start}".', f"Give more of it, as in {ids[0]} or {ids[1]}."
        )
    return uses


def studies_behind(uses: Sequence[TrailEntry]) -> tuple[str, ...]:
    """The folders of the site that it takes to check these."""
    files = [file.path for use in uses for file in use.files]
    for use in uses:
        with suppress(*MALFORMED):
            files += [str(path) for formula in use.formulas for path in sources(formula)]
    return tuple(dict.fromkeys("/".join([*path.split("/")[:2], ""]) for path in files))


def outcome(site: Published, entry: TrailEntry) -> str:
    """What it shows that the files bear the entry out."""
    return _OUTCOMES[facts.basis(explain(entry.formula, site.evaluator))]


def describe(site: Published, uses: Sequence[TrailEntry], value: Value | None) -> Iterator[str]:
    """`value` is what the files give, if they bear the entry out."""
    entry = uses[0]
    if value is None:
        yield f"{entry.text}  {entry.id}"
    else:
        value = entry.display.with_unit(value)
        step = explain(entry.formula, site.evaluator, value)
        yield f"{step.result}  {entry.id}"
        yield from _explanation(site, uses, step)
    yield from _block("Files (SHA-256)", (f"{file.sha256}  {file.path}" for file in entry.files))


def _explanation(site: Published, uses: Sequence[TrailEntry], step: Step) -> Iterator[str]:
    accounts = [_account(site, use, use.claim, step) for use in uses if use.claim]
    paragraphs = [account.text for account in accounts] or [sentences.of_formula(step)]
    for paragraph in dict.fromkeys(paragraphs):
        yield from _block("", iter([paragraph] if paragraph else []))
    yield from _block("", _facts(uses, step))
    trees = {"Formula": next((account.choices for account in accounts if account.choices), step)}
    for account in accounts:
        trees |= account.limits
    for title, tree in trees.items():
        yield from _block(title, _tree(tree, "", ""))
    leaves = [leaf for tree in trees.values() for leaf in tree.leaves()]
    definitions = {leaf.words: leaf.definition for leaf in leaves if leaf.definition}
    yield from _block("Definitions", (f"{name}: {text}" for name, text in definitions.items()))


def _account(site: Published, use: TrailEntry, test: ClaimTest, step: Step) -> sentences.Account:
    rests_on = {}
    for name, formula in sentences.formulas_behind(use.retest or Retest()).items():
        # The test has its limits as numbers too, and is told by those where a formula cannot be read.
        with suppress(UserError, *MALFORMED):
            rests_on[name] = explain(formula, site.evaluator)
    return sentences.of_claim(use.text, test, step, rests_on)


def _facts(uses: Sequence[TrailEntry], step: Step) -> Iterator[str]:
    value = step.value
    lines = [*facts.of(step).items(), ("Origin", origins.MEANING[value.origin])]
    if value.status != "ok":
        lines.append(("Status", f"from a {value.status} run"))
    lines += [("Note", note) for note in (value.method, *value.notes) if note]
    for leaf in step.leaves():
        for source in leaf.sources:
            if isinstance(source, RecordedRun):
                lines += [("Finding", finding.message) for finding in source.manifest.findings]
    lines += [("Shown", f'on {use.page} as "{use.text}"') for use in uses]
    width = max(len(name) for name, _ in lines)
    return (f"{name:<{width}}  {text}" for name, text in dict.fromkeys(lines))


def _giving(leaf: Step) -> Iterator[str]:
    metric, _ = metrics.split(leaf.value.formula["name"])
    unit = leaf.value.unit
    places = [place.describe(unit, unit) for place in Finder(leaf.sources, metric).giving(leaf)]
    if places:
        yield f"{'between' if len(places) > 1 else 'from'} {' and '.join(places)}"


def _tree(step: Step, lead: str, indent: str) -> Iterator[str]:
    yield f"{lead}{step.result}  {step.words}"
    if step.sources:
        yield f"{indent}  {label_rules.describe(step.labels)}"
    for source in step.sources:
        line = f":{source.lines[0]}" if isinstance(source, TableRun) else ""
        yield f"{indent}  {source.path}{line}"
    if step.op == "metric":
        yield from (f"{indent}  {line}" for line in _giving(step))
    for child in step.children:
        if child is step.children[-1]:
            yield from _tree(child, f"{indent}└─ ", f"{indent}   ")
        else:
            yield from _tree(child, f"{indent}├─ ", f"{indent}│  ")


def _block(title: str, lines: Iterator[str]) -> Iterator[str]:
    body = [f"  {line}" for line in lines]
    if not body:
        return
    yield ""
    if title:
        yield title
    yield from body
