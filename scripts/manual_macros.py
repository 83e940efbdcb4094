"""Macros for this project's own manual, which make its reference pages from the code."""

from __future__ import annotations

import inspect
import itertools
import runpy
import shlex
import textwrap
from pathlib import Path
from typing import Any

import click
from click.testing import CliRunner
from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from benchtrail.analysis.metrics import METRICS
from benchtrail.cli.main import main
from benchtrail.report.macros import MACROS, summary, usage
from benchtrail.runs import findings
from benchtrail.runs.identity import FACTS, TOPICS, Use

# The site loads this file by its path, so its folder is not searched for imports.
study_key_reference = runpy.run_path(str(Path(__file__).with_name("study_key_reference.py")))[
    "study_key_reference"
]


def define_env(env: Any) -> None:
    env.filter(example)
    for function in (
        metric_reference,
        findings_reference,
        identity_reference,
        difference_reference,
        macro_reference,
        command_reference,
        study_key_reference,
        printed,
    ):
        env.macro(function)


@pass_context
def example(context: Context, source: str) -> Markup:
    """Shows Jinja source and then what it renders as. It knows nothing that the page around it has set."""
    text = textwrap.dedent(str(source)).strip("\n")
    module = context.environment.from_string(text).make_module()
    result = str(module).strip()
    shown = f'\n\n<div class="bt-example" markdown>\n\n{result}\n\n</div>' if result else ""
    return Markup(f"```jinja\n{text}\n```{shown}\n")


def printed(command: str) -> Markup:
    """What a command prints about this project's data, such as the example study that a new project has too."""
    result = CliRunner().invoke(main, shlex.split(command)[1:], catch_exceptions=False, env={"COLUMNS": "90"})
    return Markup(f"```text\n{result.output.strip()}\n```")


def metric_reference(kind: str) -> Markup:
    entries = []
    for metric in METRICS.values():
        if metric.kind == kind:
            facts = ", ".join(filter(None, [metric.unit, metric.better and f"{metric.better} is better"]))
            entries.append(f"`{metric.name}` <small>{facts}</small>\n:   {metric.definition}")
    return Markup("\n\n".join(entries))


def findings_reference() -> Markup:
    blocks = []
    for group, kinds in itertools.groupby(findings.KINDS.values(), key=lambda kind: kind.group):
        blocks.append(f"## {group}")
        for kind in kinds:
            effect = "" if kind.status == "ok" else f" <small>the run is {kind.status}</small>"
            blocks.append(f"`{kind.code}`{effect}\n:   {kind.explanation} {kind.remedy}")
    return Markup("\n\n".join(blocks))


def identity_reference() -> Markup:
    rows = [["Fact", *(str(use.name).capitalize() for use in Use)], ["---", *[":-:"] * len(Use)]]
    for fact in FACTS:
        ticks = ["✓" if use in fact.uses else "" for use in Use]
        rows.append([f"`{fact.name}`", *ticks])
    return Markup("\n".join(f"| {' | '.join(row)} |" for row in rows))


def difference_reference() -> Markup:
    rows = [f"| `{code}` | {words}. |" for code, words in TOPICS.items()]
    rows.append("| `workload`, or another label of the load | Two single runs differ in that label. |")
    return Markup("\n".join(["| Name | Warning |", "|---|---|", *rows]))


def macro_reference() -> Markup:
    return Markup("\n\n".join(f"`{usage(name)}`\n:   {summary(name)}" for name in sorted(MACROS)))


def command_reference() -> Markup:
    root = click.Context(main, info_name="benchtrail", terminal_width=78)
    sections = []
    for name in main.list_commands(root):
        command = main.get_command(root, name)
        assert command
        context = click.Context(command, info_name=name, parent=root)
        formatter = context.make_formatter()
        command.format_usage(context, formatter)
        rows = [
            "| `{}` | {} |".format(
                record[0].replace("|", " / "), Markup.escape(record[1]).replace("|", "\\|")
            )
            for parameter in command.params
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(context))
        ]
        # To click, a paragraph that begins with \b is one whose lines must stay as they are.
        words = "\n\n".join(
            f"```text\n{text[2:]}\n```" if text.startswith("\b") else Markup.escape(text)
            for text in inspect.cleandoc(command.help or "").split("\n\n")
        )
        table = "\n".join(["| Option | Meaning |", "|---|---|", *rows]) if rows else ""
        synopsis = formatter.getvalue().removeprefix("Usage: ").strip()
        sections.append(f"## {name}\n\n```text\n{synopsis}\n```\n\n{words}\n\n{table}")
    return Markup("\n\n".join(sections))
