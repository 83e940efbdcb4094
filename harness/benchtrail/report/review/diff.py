"""The numbers and claims that differ between two builds."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchtrail.analysis import metrics
from benchtrail.analysis.metrics import display
from benchtrail.analysis.values.entry import TrailEntry
from benchtrail.analysis.values.formula import Formula, leaves, sources
from benchtrail.errors import UserError
from benchtrail.report.review.published import RESTORE, Published, read_trail
from benchtrail.report.trail import links, trail_file

_SIGNS = {"add": "+", "sub": "−", "mul": "×", "div": "/"}
_MOST_ROWS = 150
"""Keeps the Markdown within the size of a comment on a pull request."""


@dataclass(frozen=True)
class ChangedNumber:
    kind: str
    """changed, added or removed"""
    page: str
    id: str
    what: str
    claim: bool
    before: str
    after: str
    old_value: float | None
    new_value: float | None
    percent: float | None


@dataclass(frozen=True)
class SiteDiff:
    changes: list[ChangedNumber]
    unchanged: int
    runs_added: list[str]
    runs_removed: list[str]

    @property
    def summary(self) -> str:
        def counted(count: int, noun: str, verb: str) -> str:
            return f"{count:,} {noun}{'' if count == 1 else 's'} {verb}" if count else ""

        parts = [
            counted(sum((c.claim, c.kind) == (claim, kind) for c in self.changes), noun, kind)
            for claim, noun in ((True, "claim"), (False, "number"))
            for kind in ("changed", "added", "removed")
        ]
        found = ", ".join(filter(None, parts)) or "No number or claim changed"
        runs = [
            counted(len(self.runs_added), "run", "added"),
            counted(len(self.runs_removed), "run", "removed"),
        ]
        sentences = [f"{found}; {self.unchanged:,} unchanged", ", ".join(filter(None, runs))]
        return " ".join(f"{sentence}." for sentence in sentences if sentence)


@dataclass(frozen=True)
class _Shown:
    what: str
    claim: bool
    text: str
    value: float
    unit: str
    origin: str


def between(old: Path, new: Path, *, unrounded: bool = False) -> SiteDiff:
    """Each is a site or its trail.json. With `unrounded`, a change that rounding hides counts too."""
    (before, old_runs), (after, new_runs) = _read(old), _read(new)
    changes, unchanged = [], 0
    for key in {**after, **before}:
        was, now = before.get(key), after.get(key)
        alike = was and now and (was.text, was.origin) == (now.text, now.origin)
        if was and now and alike and (not unrounded or was.value == now.value):
            unchanged += 1
            continue
        changes.append(_change(*key[:2], was, now))
    changes.sort(key=lambda change: (change.page, not change.claim, change.kind != "changed"))
    return SiteDiff(changes, unchanged, sorted(new_runs - old_runs), sorted(old_runs - new_runs))


def _change(page: str, trail_id: str, was: _Shown | None, now: _Shown | None) -> ChangedNumber:
    either = now or was
    assert either
    percent = None
    if was and now and was.value and was.unit == now.unit != "%":
        percent = (now.value - was.value) / abs(was.value) * 100
    other_origin = was and now and was.origin != now.origin
    before, after = (
        f"{s.text} ({s.origin})" if s and other_origin else s.text if s else "" for s in (was, now)
    )
    kind = "added" if not was else "changed" if now else "removed"
    old_value, new_value = (shown.value if shown else None for shown in (was, now))
    return ChangedNumber(
        kind, page, trail_id, either.what, either.claim, before, after, old_value, new_value, percent
    )


def _read(path: Path) -> tuple[dict[tuple[str, str, bool], _Shown], set[str]]:
    """The values of the author's pages, and the runs that have a page."""
    entries = read_trail(path) if path.is_file() else Published(path).entries
    uses: dict[tuple[str, str, bool], list[TrailEntry]] = {}
    runs = set()
    try:
        for entry in entries:
            read = sources(entry.formula)
            if len(read) == 1 and entry.page == links.source_page(read[0]):
                runs.add(read[0])
            else:
                uses.setdefault((entry.page, entry.id, entry.claim is not None), []).append(entry)
        return {key: _shown(found) for key, found in uses.items()}, runs
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        where = path if path.is_file() else path / trail_file.FILE
        raise UserError(f"an entry is malformed ({error!r:.120}).", RESTORE, str(where)) from error


def _shown(uses: Sequence[TrailEntry]) -> _Shown:
    def text(entry: TrailEntry) -> str:
        unit, shown = entry.unit, entry.display
        if entry.claim is None:
            return str(entry.text if shown.unit else display.with_unit(entry.text, unit))
        number = display.with_unit(display.spell(entry.value, shown.decimals), unit)
        return f"“{entry.text}”: {number} is {entry.claim.words(unit)}"

    first = uses[0]
    texts = "; ".join(dict.fromkeys(map(text, uses)))
    return _Shown(
        _words(first.formula), first.claim is not None, texts, first.value, first.unit, first.origin
    )


def _words(formula: Formula) -> str:
    """A formula on one line. The labels that all its runs have stand once, at the end."""
    first, *others = [leaf["labels"] for leaf in leaves(formula) if "labels" in leaf] or [{}]
    common = {name: label for name, label in first.items() if all(o.get(name) == label for o in others)}

    def named(labels: dict[str, Any]) -> str:
        return ", ".join(
            str(x) if name in ("study", "table", "profile") else f"{name}={x}" for name, x in labels.items()
        )

    def spell(node: Formula, inner: bool = False) -> str:
        if "args" in node:
            if sign := _SIGNS.get(node["op"]):
                text = f" {sign} ".join(spell(argument, True) for argument in node["args"])
                return f"({text})" if inner else text
            parts = ", ".join(map(spell, node["args"]))
            return f"{parts} in {node['unit']}" if node["op"] == "to" else f"{node['op']}({parts})"
        if "labels" not in node:
            return f"{node['value']} {node.get('unit', '')}".strip()
        own = named({name: label for name, label in node["labels"].items() if name not in common})
        return metrics.title(node["name"]) + (f" [{own}]" if own else "")

    return spell(formula) + (f" of {named(common)}" if common else "")


def _percent(change: ChangedNumber) -> str:
    visible = change.percent and abs(change.percent) < 1e15
    return f"{display.spell(change.percent, 1, signed=True)} %" if change.percent and visible else ""


def as_text(difference: SiteDiff) -> Iterator[str]:
    page = None
    for change in difference.changes:
        if change.page != page:
            yield (page := change.page)
        values = " → ".join(filter(None, [change.before, change.after]))
        percent = f"  ({percent})" if (percent := _percent(change)) else ""
        yield f"  {change.kind:<8} {values}{percent}"
        yield f"           {change.what}  {change.id}"
    yield from [""] * bool(difference.changes)
    yield difference.summary


def as_markdown(difference: SiteDiff) -> Iterator[str]:
    def plain(text: str) -> str:
        # As entities, so that text from data can be neither markup nor a link; and no @ mentions anybody.
        text = re.sub(r"[\\`*_\[\]<>|&#!~$:\n\r]", lambda match: f"&#{ord(match[0])};", text)
        return text.replace("@", "@&#8203;")

    yield f"**{difference.summary}**"
    page = None
    for change in difference.changes[:_MOST_ROWS]:
        if change.page != page:
            yield from ["", f"#### {plain(page := change.page)}", ""]
            yield from ["| What | Before | After | Change |", "|---|--:|--:|--:|"]
        what = f"{'**Claim** on ' if change.claim else ''}{plain(change.what[:200])}"
        how = _percent(change) if change.kind == "changed" else change.kind
        yield f"| {what} | {plain(change.before)} | {plain(change.after)} | {how} |"
    if (more := len(difference.changes) - _MOST_ROWS) > 0:
        yield from ["", f"And {more:,} more, which `benchtrail diff` lists without `--markdown`."]
