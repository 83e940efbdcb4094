from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from benchtrail.cli.options import monitor_options, server_options, workload_options
from benchtrail.cli.output.terminal import DATA, printable, say
from benchtrail.errors import Problems, UserError

if TYPE_CHECKING:
    from benchtrail.collect.study.plan import Plan

_OPTIONS = [
    click.Argument(["file"], required=False, type=click.Path(exists=True, path_type=Path)),
    click.Option(["--dry-run"], is_flag=True, help="Check everything and print the plan; start nothing."),
    click.Option(["--resume"], is_flag=True, help="Go on with the last attempt, and skip what is done."),
    click.Option(
        ["--only"],
        metavar="PROFILE",
        multiple=True,
        help="Run only these; takes a list, or a pattern as 'q4*'.",
    ),
    click.Option(
        ["--study"], metavar="NAME", help="The folder under data/.  [default: the file's, or quick]"
    ),
    click.Option(["--repeats"], metavar="N", help="How often to measure each profile.  [default: 1]"),
    click.Option(["--label", "labels"], metavar="KEY=VALUE", multiple=True, help="A label for every run."),
    click.Option(["--no-guards"], is_flag=True, help="Make no checks of what the text says."),
    click.Option(["--sentinels"], metavar="N", help="Guard prompts near the context limit.  [default: 6]"),
    click.Option(["--sentinel-tokens"], metavar="N", help="Their length, if the limit takes too long."),
]
_FOR_URL = [*server_options.OPTIONS, *workload_options.OPTIONS]


@click.command("run", params=[*_OPTIONS, *_FOR_URL, *monitor_options.OPTIONS])
@click.pass_context
def command(context: click.Context, /, **flags: Any) -> None:
    """Run a study file, or measure the server at --url.

    \b
      benchtrail run data/engines/study.yml --dry-run
      benchtrail run --url http://127.0.0.1:8080 --concurrency 1,4,16

    The runs are stored under data/. The flags from --url to those of the workload are for use without a file.
    """
    from benchtrail.cli.output.plan_table import describe_plan
    from benchtrail.collect.study.preflight import missing_files, unmet_settings

    plan = _plan(context, flags)
    unmet = unmet_settings(plan)
    if unmet and not flags["dry_run"]:
        raise Problems(unmet)
    if flags["dry_run"]:
        click.echo(printable(describe_plan(plan)))
    for warning in dict.fromkeys([*missing_files(plan), *(error.what for error in unmet)]):
        say(f"Warning: {warning}")
    if not flags["dry_run"]:
        sys.exit(_carry_out(plan, context))


def _plan(context: click.Context, flags: dict[str, Any]) -> Plan:
    from benchtrail.collect.study.file import reader
    from benchtrail.collect.study.plan import make_plan
    from benchtrail.collect.study.runner import stored_runs
    from benchtrail.runs.labels import check_study_name

    def flag(place: tuple[str | int, ...]) -> str:
        spelled = {option.name: option.opts[0] for option in context.command.params}
        found = [spelled[part] for part in place if isinstance(part, str) and part in spelled]
        return found[-1] if found else ""

    shared = monitor_options.fields(flags)
    shared |= {"repeats": flags["repeats"]} if flags["repeats"] else {}
    shared |= {"labels": server_options.pairs(flags["labels"], "=", "--label")} if flags["labels"] else {}
    guards = {key: flags[key] for key in ("sentinels", "sentinel_tokens") if flags[key]}
    shared |= {"guards": guards} if guards else {}
    shared |= {"guards": False} if flags["no_guards"] else {}
    if file := flags["file"]:
        if misplaced := [option.opts[0] for option in _given(context) if option in _FOR_URL]:
            raise UserError("this is for use without a study file.", "Set it in the file.", misplaced[0])
        file = file / "study.yml" if file.is_dir() else file
        study = reader.from_file(file, shared, flag)
        name = file.absolute().parent.name if file.stem == "study" else file.stem
        if not study.entries:
            raise UserError("there is nothing to run.", "Add a url, or profiles and workloads.", str(file))
    elif flags["url"]:
        profile = server_options.fields(flags) | shared
        study, name = (
            reader.from_flags(profile, workload_options.fields(flags), flags["profile"] or "", flag),
            "quick",
        )
    else:
        raise UserError(
            "There is nothing to measure.",
            "Give a study file, or a server as --url http://127.0.0.1:8080. To try it out: benchtrail mock",
        )
    name = check_study_name(flags["study"] or name)
    only = [pattern.strip() for written in flags["only"] for pattern in written.split(",")]
    return make_plan(name, study, only, stored_runs(DATA, name) if flags["resume"] else ())


def _carry_out(plan: Plan, context: click.Context) -> int:
    from benchtrail.cli.output.live import live_progress
    from benchtrail.cli.output.run_table import print_runs
    from benchtrail.cli.output.sweep_summary import print_sweep
    from benchtrail.collect.signals import interruptible
    from benchtrail.collect.study.runner import Runner
    from benchtrail.runs import Run, Selection
    from benchtrail.runs.disk.study import by_labels

    if plan.done:
        say(f"Runs done already, and skipped: {len(plan.done)}.")
    interrupted = False
    with live_progress() as progress, interruptible():
        runner = Runner(DATA, plan, lambda profile: _repeating(context, profile), progress)
        try:
            runner.run()
        except KeyboardInterrupt:
            interrupted = True
    runs = [*plan.done, *runner.runs]
    if runs:
        print_runs(Selection.of(Run(group, allow_failed=True) for group in by_labels(runs)))
        print_sweep(Selection.of(Run(group) for group in by_labels(runs)))
        say(f"Stored in data/{plan.study}/. For a report page: benchtrail draft {plan.study}")
    if len({run.labels["profile"] for run in runs}) > 1:
        say(f"For verdicts: benchtrail compare --study {plan.study}")
    if interrupted:
        say("Interrupted. To go on, run the same command with --resume.")
    return int(interrupted or any(run.status != "ok" for run in runs))


def _given(context: click.Context) -> list[click.Parameter]:
    return [
        option
        for option in context.command.params
        if context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
    ]


def _repeating(context: click.Context, profile: str) -> list[str]:
    """The command line for a manifest, without what the manifest's own redaction cannot know to be private."""
    from benchtrail.runs import redact

    words = ["benchtrail", "run"]
    for option in _given(context):
        value = context.params[option.name or ""]
        if option.name == "file":
            words += [str(value), *(["--only", profile] if profile else [])]
        elif option.name in ("resume", "only"):
            continue
        elif isinstance(value, bool):
            words += (option.opts if value else option.secondary_opts)[:1]
        else:
            for item in map(str, value if isinstance(value, tuple) else [value]):
                if option.name == "headers" and "${" not in item:
                    item = f"{item.partition(':')[0]}: {redact.HIDDEN}"
                words += [option.opts[0], redact.url(item) if option.name in ("url", "bmc") else item]
    return words
