"""What this machine lacks to repeat a study, with what the original runs tell of how to get it."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from benchtrail.analysis.records.manifest import Manifest
from benchtrail.collect.server import weights
from benchtrail.collect.server.command import compose, weights_path
from benchtrail.collect.server.spec import VARIABLE
from benchtrail.collect.study.file.reader import NamedProfile
from benchtrail.collect.study.plan import Plan
from benchtrail.collect.study.preflight import Need, needs_of
from benchtrail.errors import UserError
from benchtrail.runs import redact
from benchtrail.runs.disk.stored import StoredRun

_WITHHELD_HOST = "://HOST"
_SETTINGS = {
    "url",
    "command",
    "args",
    "env",
    "model",
    "weights",
    "headers",
    "body",
    "ca",
    "bmc",
    "time",
    "cluster",
}


def missing(plan: Plan, originals: Sequence[StoredRun]) -> list[UserError]:
    """Found without reading any file or variable."""
    problems: dict[str, UserError] = {}
    for named in plan.profiles:
        original = _original(named, originals)
        unmet = [_absent(need, named, original) for need in needs_of(named.profile) if not need.is_met]
        for problem in [*_withheld(named, plan.study), *unmet, *_unset(named)]:
            problems.setdefault(problem.what, problem)
    return list(problems.values())


def other_weights(plan: Plan, originals: Sequence[StoredRun]) -> Iterator[UserError]:
    """Hashes each model that is on this machine."""
    for named in plan.profiles:
        original = _original(named, originals)
        path = weights_path(named.profile)
        files = weights.files_of(path)
        if not files or not original or not original.weights.sha256:
            continue
        here = weights.describe(files).sha256
        if here != original.weights.sha256:
            yield UserError(
                f"{path} is not the model that was measured: its SHA-256 hash is {here}, and the original's is "
                f"{original.weights.sha256}.",
                "Get the same weights. To repeat the study with these, add --expect weights.",
            )


def _original(named: NamedProfile, originals: Sequence[StoredRun]) -> Manifest | None:
    """The profile's newest run that got as far as starting, or else its newest."""
    manifests = [run.manifest for run in originals if run.labels.get("profile") == named.name]
    return max(manifests, key=lambda run: (not run.observed.blocked, run.started), default=None)


def _absent(need: Need, named: NamedProfile, original: Manifest | None) -> UserError:
    name = PurePath(need.path).name
    advice = []
    if need.kind == "program":
        engine = compose(named.profile).engine if named.profile.launches else None
        if original and original.engine.version:
            advice.append(f"The original ran {original.engine.name} {original.engine.version}.")
        # A program under a name of the author's is probably a special build, which no package has.
        is_renamed = engine and any(name.startswith(f"{usual}-") for usual in engine.program[:1])
        if engine and engine.how_to_get and not is_renamed:
            advice.append(engine.how_to_get)
        advice.append(f"Put it on your PATH, or give --program {name}=PATH.")
    elif need.kind == "model":
        if original and need.path == weights_path(named.profile):
            advice += _about_weights(original)
        advice.append(f"Give --model {name}=PATH, or --model FOLDER for all that lie in one.")
    else:
        advice.append("The site does not carry it. Ask the author for it.")
    return UserError(need.absence, "\n".join(advice))


def _about_weights(original: Manifest) -> Iterator[str]:
    known = original.weights
    if known.sha256:
        size = f"{known.bytes:,} bytes and " if known.bytes else ""
        yield f"The original has {size}the SHA-256 hash {known.sha256}."
    if known.revision:
        yield f"It is of the revision {known.revision}."


def _withheld(named: NamedProfile, study: str) -> Iterator[UserError]:
    settings = named.profile.model_dump(mode="json", include=_SETTINGS)
    settings["workloads' body"] = [workload.body for workload in named.workloads.values()]
    for key, value in settings.items():
        parts = (
            {f"{key}.{name}": part for name, part in value.items()}
            if isinstance(value, dict)
            else {key: value}
        )
        for name, part in parts.items():
            text = json.dumps(part)
            if name == "url" and _WITHHELD_HOST in text:
                remedy = f'Start such a server, and give --url URL, or --url "{named.name}=URL".'
                yield UserError(f"The site withholds the address of {named.name}.", remedy)
            elif redact.HIDDEN in text or _WITHHELD_HOST in text:
                remedy = (
                    f"Put your own in data/{study}/study.yml, or take it out. That file is yours to edit."
                )
                yield UserError(
                    f'The site withholds a value of "{name}", which may have been private.', remedy
                )


def _unset(named: NamedProfile) -> Iterator[UserError]:
    profile = named.profile
    texts = [*profile.command, *profile.args, *profile.env.values(), *profile.headers.values()]
    for name in filter(None, [profile.api_key_env, *VARIABLE.findall(" ".join(texts))]):
        if name not in os.environ:
            yield UserError(f"The environment variable {name} is not set.", "Export it, and run again.")
