"""`benchtrail repeat`, from the site's address to the verdicts."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import click

from benchtrail.cli.output import live, repetition_table
from benchtrail.cli.output.plan_table import headline
from benchtrail.cli.output.terminal import DATA, say
from benchtrail.cli.output.verified import verified
from benchtrail.cli.repeating import consent
from benchtrail.cli.repeating.folder import Folder, MissingInput, earlier_mark, study_of_page
from benchtrail.cli.repeating.planning import Choices, Planned, plan_for
from benchtrail.collect.repeating import readiness
from benchtrail.collect.repeating.exposure import Exposure
from benchtrail.collect.study import preflight
from benchtrail.collect.study.plan import Plan
from benchtrail.collect.study.runner import Request
from benchtrail.errors import CheckFailed, Problems, UserError
from benchtrail.report.mkdocs.build import build
from benchtrail.report.repetition.original import Original
from benchtrail.report.repetition.retest import Outcome, Retester
from benchtrail.report.repetition.substitution import Substitution
from benchtrail.report.review import download
from benchtrail.report.review.verify import verify_site
from benchtrail.runs import Run, Store, findings
from benchtrail.runs.disk.stored import StoredRun
from benchtrail.runs.queries import comparison


@dataclass(frozen=True)
class Options:
    study: str | None
    choices: Choices
    credit: str | None
    expects_other_weights: bool
    agreed: bool
    dry_run: bool
    as_json: bool


def repeat(name: str, options: Options) -> int:
    """Returns the exit code."""
    try:
        prepared = _prepare(name, options)
        if prepared is None:
            return 0
        planned, original = prepared
        runs = _measure(planned, original, options)
    except (CheckFailed, Problems) as error:
        # Exit code 1 is kept for a claim that does not hold.
        raise UserError(error.what, error.remedy, error.where) from error
    _say_failures(runs)
    if _report(planned.plan, original, options.as_json):
        return 1
    if not any(run.status == "ok" for run in runs):
        causes = dict.fromkeys(comparison.cause(Run([run])) for run in runs)
        raise UserError(
            f"No run ended well: {'; '.join(causes)}.", "For their findings, run benchtrail show."
        )
    return 0


def _prepare(name: str, options: Options) -> tuple[Planned, Original] | None:
    """None after a dry run."""
    earlier = earlier_mark()
    with download.opened(name, within=Path()) as site:
        say(verified(verify_site(site)))
        asked = options.study
        if not asked and not earlier:
            asked = study_of_page(site, name)
        folder = Folder(site, asked, earlier)
        try:
            from_the_site = folder.take_study_file()
        except MissingInput as error:
            _refuse_as_missing([error], folder)
        planned = plan_for(folder, options.choices)
        plan = planned.plan
        say(headline(plan))
        for profile in planned.outdated:
            say(
                f"Warning: The study file starts {profile} otherwise than it was measured. Its claims go untested."
            )
        consent.show(Exposure.of(plan, from_the_site))
        if missing := readiness.missing(plan, folder.originals):
            _refuse_as_missing(missing, folder)
        if options.dry_run:
            return None
        if not options.agreed:
            consent.ask()
        problems = preflight.unmet_settings(plan)
        if not options.expects_other_weights:
            problems += readiness.other_weights(plan, folder.originals)
        if problems:
            raise Problems(problems)
        preflight.check_there_is_a_server(plan)
        return planned, folder.take_report()


def _refuse_as_missing(missing: list[UserError], folder: Folder) -> NoReturn:
    if setup := folder.setup:
        quoted = "".join(f"\n  > {line}" for line in setup.splitlines())
        say(f"On setting up, the author says:{quoted}\n")
    say("Nothing was run, since this is missing here:\n")
    raise Problems(missing)


def _measure(planned: Planned, original: Original, options: Options) -> list[StoredRun]:
    plan = planned.plan

    def command(profile: str) -> list[str]:
        return ["benchtrail", "repeat", original.site, "--study", plan.study, "--only", profile]

    runner, interrupted = live.measure(plan, Request(command, options.credit, planned.repetitions))
    if interrupted:
        raise UserError("Interrupted. To go on, run the same command with --resume.")
    if runner.refusals:
        raise Problems(runner.refusals)
    return [*plan.done, *runner.runs]


def _say_failures(runs: list[StoredRun]) -> None:
    """The first of each profile. A report may make no claim that would show it."""
    first_failures = {run.labels["profile"]: run for run in reversed(runs) if run.status != "ok"}
    for profile, run in first_failures.items():
        messages = [finding.message for finding in findings.most_telling_first(run.manifest.findings)]
        say(" ".join([f'Warning: a run of "{profile}" has the status {run.status}.', *messages[:1]]))


def _report(plan: Plan, original: Original, as_json: bool) -> bool:
    """Tells whether a claim does not hold."""
    machine = plan.machine.name_for(plan.profiles[0].profile)
    retester = Retester(Substitution(Store(DATA), plan.study, machine))
    claims = [retester.result(entry) for entry in original.claims]
    if as_json:
        values = [retester.result(entry) for entry in original.values]
        click.echo(json.dumps(repetition_table.to_json(claims, values), indent=2))
    else:
        repetition_table.print_claims(claims, retester)
    if claims and all(claim.outcome is Outcome.NOT_TESTED for claim in claims):
        say("Warning: no claim could be tested.")
    if any("is withheld" in claim.why for claim in claims):
        say(
            "Some claims need more samples. Run the same command again, with --resume and a higher --repeats."
        )
    for sentence in retester.substitution.differences():
        say(f"Note: {sentence}")
    try:
        build(Path())
    except UserError as error:
        say(f"Warning: the page could not be built.\n{error}")
    else:
        say(
            "The two side by side: site/index.html. The author can take this folder in with benchtrail adopt."
        )
    return any(claim.outcome is Outcome.FAILS for claim in claims)
