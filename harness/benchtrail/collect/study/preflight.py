"""What a plan needs of this machine, checked before anything starts."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchtrail.collect.server import weights
from benchtrail.collect.server.address import target_at
from benchtrail.collect.server.command import compose
from benchtrail.collect.server.spec import from_environment
from benchtrail.collect.study.plan import Plan
from benchtrail.errors import UserError
from benchtrail.runs import redact


def unmet_settings(plan: Plan) -> list[UserError]:
    """Variables that are not set and certificates that cannot be read. These keep a study from starting.

    From here on, the study's secrets are registered.
    """
    problems = []
    for named in plan.profiles:
        profile = named.profile
        for workload in named.workloads.values():
            redact.register_within(workload.body)
        try:
            target_at(profile.url or "http://127.0.0.1", profile)
            for text in [*profile.command, *profile.args, *profile.env.values()]:
                from_environment(text)
        except UserError as error:
            problems.append(error)
    return problems


def missing_files(plan: Plan) -> Iterator[str]:
    """Programs and models that are not here. Their profiles will be blocked, and the others run."""
    for named in plan.profiles:
        if not named.profile.launches:
            continue
        command = compose(named.profile)
        program = command.words[0]
        if "${" not in program and not shutil.which(Path(program).expanduser()):
            yield f"The program {program} is not found."
        model = named.profile.model or ""
        if model.endswith(".gguf") and not command.container_options_at and not weights.files_of(model):
            yield f"The model {model} is not found."
