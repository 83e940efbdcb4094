from __future__ import annotations

import sys
from typing import Any

import click

from benchtrail.cli import monitor_options, workload_options
from benchtrail.cli.terminal import DATA, say
from benchtrail.errors import UserError


@click.command("run", params=[*workload_options.OPTIONS, *monitor_options.OPTIONS])
@click.option("--url", required=True, help="An OpenAI-compatible server, such as http://127.0.0.1:8080.")
@click.option("--study", default="quick", show_default=True, help="The folder under data/ for the runs.")
@click.option("--model", help="The model to ask for.  [default: the server's first]")
@click.option("--engine", type=click.Choice(["llamacpp", "ollama", "vllm", "sglang", "openai"]))
def command(url: str, study: str, model: str | None, engine: Any, **flags: Any) -> None:
    """Measure a server, and store the runs under data/."""
    from pydantic import ValidationError

    from benchtrail.cli.live import live_progress
    from benchtrail.cli.run_table import print_runs
    from benchtrail.collect.engines.identify import identify
    from benchtrail.collect.load.workload import Workload
    from benchtrail.collect.monitoring import Monitoring
    from benchtrail.collect.study.runner import run_workload
    from benchtrail.runs import Run, Selection
    from benchtrail.runs.labels import check_study_name

    check_study_name(study)
    try:
        workload = Workload(**workload_options.fields(flags))
        monitoring = Monitoring(**monitor_options.fields(flags))
    except ValidationError as error:
        first = error.errors()[0]
        raise UserError(f"{first['msg']}.", where=f"--{first['loc'][0]}".replace("_", "-")) from error
    target, facts = identify(url, model, engine)
    with live_progress() as progress:
        stored = run_workload(DATA, study, target, facts, workload, monitoring, progress)
    print_runs(Selection(Run([run], allow_failed=True) for run in stored))
    say(f"Stored in data/{study}/. For a report page: benchtrail draft {study}")
    sys.exit(any(run.status != "ok" for run in stored))
