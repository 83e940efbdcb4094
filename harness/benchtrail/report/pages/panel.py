"""What the panel shows for each value of one page. The browser fetches it on the first click."""

from __future__ import annotations

from collections.abc import Mapping

from markupsafe import Markup

from benchtrail.analysis.readers import roles
from benchtrail.analysis.records.codec import Json
from benchtrail.report.authoring import origins
from benchtrail.report.authoring.context import Context
from benchtrail.report.files import pyodide
from benchtrail.report.files.output import Output
from benchtrail.report.pages import row_views
from benchtrail.report.pages.panel_steps import Distinct, PanelSteps
from benchtrail.report.trail import facts, links, sentences
from benchtrail.report.trail.explain import Step
from benchtrail.report.trail.page_trail import PageTrail, ShownValue, encode
from benchtrail.runs.disk.stored import StoredRun

RUNTIME = "assets/benchtrail/runtime.json"
_OF_A_KIND = ("unit", "n", "origin", "display", "method", "notes", "status")
_CODE = ("analysis", "airflow", "doubts.py", "errors.py")
"""The layers that a formula can reach."""


def runtime(output: Output) -> str:
    """Publishes Python and the code that Recompute runs, and says where they are."""
    folder = pyodide.publish(output)
    if folder is None:
        return encode({"pyodide": None, "code": None})
    return encode({"pyodide": f"{folder}/", "code": pyodide.bundle(output, *_CODE)})


def document(context: Context, steps: Mapping[str, Step]) -> str:
    """Paths in it are relative to the site's root."""
    trail = context.trail
    writer = PanelSteps(context.store)
    kinds = Distinct()
    values: dict[str, Json] = {}
    for shown in trail.shown.values():
        trail_id = shown.value.id
        is_first = trail_id not in values
        if is_first:
            values[trail_id] = _value(shown, steps[trail_id], writer, kinds)
        if shown.claim or not is_first:
            values[trail_id].setdefault("uses", []).append(_use(shown, steps, writer))
    return encode(
        {
            "trail": trail.explained_in,
            "origins": {origin: origins.MEANING[origin] for origin in origins.of_values(trail.values)},
            "values": values,
            "kinds": kinds.items,
            **writer.shared,
        }
    )


def _value(shown: ShownValue, step: Step, writer: PanelSteps, kinds: Distinct) -> Json:
    """Its entry in the trail and its explanation. What it has in common with others is one of `kinds`."""
    known = facts.of(step)
    kind = {key: item for key, item in shown.entry.items() if key in _OF_A_KIND}
    kind |= {"headings": list(known), "basis": facts.basis(step)}
    fields = {key: item for key, item in shown.entry.items() if key in ("value", "interval", "claim")}
    # As text, since JavaScript would read 2.0 as 2, and the id of the formula would change.
    fields["formula"] = encode(writer.formula(shown.value.formula))
    fields |= {"kind": kinds.index(kind), "step": writer.step(step), "facts": list(known.values())}
    if shown.text != step.result:
        fields["text"] = shown.text
    if sentence := sentences.of_formula(step):
        fields["sentence"] = sentence
    return fields


def _use(shown: ShownValue, steps: Mapping[str, Step], writer: PanelSteps) -> Json:
    """Another way in which the page shows the same value."""
    use = {key: item for key, item in shown.entry.items() if key in ("text", "display", "claim")}
    if account := shown.account(steps):
        use["account"] = account.text
        use["limits"] = {title: writer.step(limit) for title, limit in account.limits.items()}
        if account.choices:
            use["choices"] = writer.step(account.choices)
    return use


def row_columns(run: StoredRun) -> str:
    """What a run's raw rows lack. The browser fetches it with them."""
    return encode({"rows": row_views.of_run(run), "roles": roles.WORDS})


def pointer(trail: PageTrail) -> str:
    """Tells a page's script where its panel's data is."""
    if not trail.shown:
        return ""
    place = links.panel_data if trail.explained_in else links.run_panel_data
    href = trail.href(place(trail.file))
    return str(Markup('<span hidden data-panel="{}"></span>').format(href))
