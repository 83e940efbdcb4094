"""A study's plan, as `--dry-run` prints it."""

from __future__ import annotations

import itertools
import shlex

from benchtrail.collect.server.command import compose
from benchtrail.collect.study.file.reader import NamedProfile
from benchtrail.collect.study.plan import Launch, Plan
from benchtrail.runs import labels as label_rules
from benchtrail.runs import redact


def describe_plan(plan: Plan) -> str:
    runs = sum(len(launch.runs) for launch in plan.launches)
    done = f", and {len(plan.done)} done already" if plan.done else ""
    counts = (
        _count(len(plan.entries), "profile"),
        _count(len(plan.launches), "launch", "es"),
        _count(runs, "run"),
    )
    lines = [f"Study {plan.study}: {', '.join(counts)}{done}.", ""]
    for entry in plan.entries:
        lines += [_name(entry) + (" (baseline)" if entry.name == plan.baseline and plan.entries[1:] else "")]
        lines += [f"  {line}" for line in _profile(entry)]
    lines += ["", "Order:"] if plan.launches else []
    lines += [f"{number:>4}. {_launch(launch)}" for number, launch in enumerate(plan.launches, 1)]
    return "\n".join(lines)


def _profile(entry: NamedProfile) -> list[str]:
    profile = entry.profile
    if profile.launches:
        command = compose(profile)
        settings = [f"{name}={_quote(value)}" for name, value in redact.tree(command.env).items()]
        lines = [" ".join(["starts", *settings, *map(_quote, redact.tree(command.words))])]
    else:
        lines = [f"uses {redact.text(profile.url or '')}"]
    if profile.labels:
        lines.append(f"labels {label_rules.describe(profile.labels)}")
    guards = profile.guards
    reference = (
        f", answers compared with {guards.reference}" if guards.reference not in (None, entry.name) else ""
    )
    checks = f"goldens and {_count(guards.sentinels, 'sentinel')}{reference}"
    return [*lines, f"guards {checks if guards.enabled else 'off'}"]


def _launch(launch: Launch) -> str:
    loads = []
    for name, runs in itertools.groupby(launch.runs, lambda planned: planned.labels["workload"]):
        levels = [planned.level.labels for planned in runs]
        swept = (
            f"{key} {', '.join(dict.fromkeys(label_rules.text(level[key]) for level in levels))}"
            for key in levels[0]
        )
        loads.append(f"{name} ({'; '.join(swept)})")
    return f"{_name(launch.entry)}, repeat {launch.repeat}: {', '.join(loads)}"


def _name(entry: NamedProfile) -> str:
    return entry.name or "(named after its engine and model)"


def _quote(word: str) -> str:
    plain = word.replace("{", "").replace("}", "")
    return word if shlex.quote(plain) == plain else shlex.quote(word)


def _count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number} {noun}{plural if number != 1 else ''}"
